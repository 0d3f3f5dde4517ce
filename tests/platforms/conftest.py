"""A container engine and a Slurm cluster that belong to the tests alone."""

import getpass
import os
import shutil
import socket
import ssl
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

# On a disk, the image takes much longer to write and to delete. Its build asks for 15 GB, and uses up to 13.
ROOM_FOR_STORE = 16 << 30
STORAGE = """
    storage.driver = "overlay"
    storage.graphroot = "{home}/graph"
    storage.runroot = "{home}/state"
"""
# What lets it work where the tests are themselves confined: no cgroups, no bridge, no raised limits.
ENGINE = """
    containers.cgroups = "disabled"
    containers.netns = "host"
    containers.default_ulimits = ["nofile=1024:1024", "nproc=2048:2048"]
    engine.runtime = "crun"
    engine.cgroup_manager = "cgroupfs"
    engine.events_logger = "file"
    engine.tmp_dir = "{home}/tmp"
"""


def wait_for(condition, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)


@pytest.fixture(name="wait_for")
def wait_for_fixture():
    return wait_for


@pytest.fixture(autouse=True)
def no_outside_engine(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent.sock")


@pytest.fixture
def every_card_visible(monkeypatch):
    for name in ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"):
        monkeypatch.delenv(name, raising=False)


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


@contextmanager
def serving(*command, env):
    with subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL) as server:
        try:
            yield server
        finally:
            server.terminate()


@dataclass
class PrivateEngine:
    env: dict
    enter: list  # goes before any command that uses the engine
    base = "localhost/test-base:bookworm"

    def podman(self, *arguments, **options):
        command = [*self.enter, "podman", *map(str, arguments)]
        return subprocess.run(command, env=self.env, stdout=subprocess.PIPE, text=True, check=True, **options).stdout


@pytest.fixture(scope="session")
def engine():
    """Podman with a store of its own, its Docker API, and a Debian base that comes from apt and not a registry."""
    need("podman", "crun", "mmdebstrap", "unshare", "nsenter")
    if os.geteuid():
        pytest.skip("a private engine needs root")
    with tempfile.TemporaryDirectory(prefix="engine-") as name:
        home = Path(name)
        home.chmod(0o755)
        api = home / "api.sock"
        (home / "storage.toml").write_text(STORAGE.format(home=home))
        (home / "engine.toml").write_text(ENGINE.format(home=home))
        env = os.environ | {
            "CONTAINERS_STORAGE_CONF": str(home / "storage.toml"),
            "CONTAINERS_CONF": str(home / "engine.toml"),
            "BUILDAH_ISOLATION": "chroot",
            "DOCKER_HOST": f"unix://{api}",
        }
        # The server's mount namespace shows crun the one cgroup layout that it accepts, and takes every mount with it.
        start = ["mount -r -t cgroup2 cgroup2 /sys/fs/cgroup", 'exec podman system service -t 0 "$DOCKER_HOST"']
        if psutil.virtual_memory().available > ROOM_FOR_STORE:
            start.insert(0, f"mount --mkdir -t tmpfs -o size={ROOM_FOR_STORE} store {home}/graph")
        with serving("unshare", "--mount", "sh", "-c", " && ".join(start), env=env) as server:
            wait_for(api.exists, "the engine", 30)
            shutil.chown(api, group=4321)
            api.chmod(0o660)
            private = PrivateEngine(env, ["nsenter", f"--target={server.pid}", "--mount", "--wd=."])
            import_base(private, home)
            yield private
            private.podman("rm", "--all", "--force")


def import_base(engine, folder):
    trusted = "/usr/local/share/trusted.pem"  # a package mirror of the host's may have a certificate of its own
    hook = f"--essential-hook=upload {ssl.get_default_verify_paths().cafile} {trusted}"
    options = ["--quiet", "--variant=apt", "--dpkgopt=force-unsafe-io", hook]
    subprocess.run(["mmdebstrap", *options, "bookworm", folder / "base.tar"], check=True)
    variables = {"PATH": "/usr/local/bin:/usr/sbin:/usr/bin", "SSL_CERT_FILE": trusted, "PIP_CERT": trusted}
    changes = [f"--change=ENV {name}={value}" for name, value in variables.items()]
    engine.podman("import", "--quiet", *changes, folder / "base.tar", engine.base)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """One node on loopback, said to have eight CPUs and a GPU. A requeued job waits for cred_expire seconds."""
    need("slurmctld", "slurmd", "sbatch")
    home, host, user = tmp_path_factory.mktemp("slurm"), socket.gethostname().split(".")[0], getpass.getuser()
    settings = f"""
        ClusterName=tests SlurmctldHost={host}(127.0.0.1) SlurmctldPort={free_port()} SlurmdPort={free_port()}
        CommunicationParameters=NoCtldInAddrAny,NoInAddrAny AuthType=auth/none CredType=cred/none
        SlurmUser={user} SlurmdUser={user} ProctrackType=proctrack/linuxproc TaskPlugin=task/none MpiDefault=none
        SlurmdParameters=config_overrides SelectType=select/cons_tres SelectTypeParameters=CR_CPU MailProg=/bin/true
        SchedulerParameters=batch_sched_delay=0,sched_interval=1 AuthInfo=cred_expire=5 GresTypes=gpu
        StateSaveLocation={home} SlurmdSpoolDir={home}
        SlurmctldPidFile={home}/controller.pid SlurmdPidFile={home}/node.pid
    """.split()
    settings += [
        f"NodeName={host} NodeAddr=127.0.0.1 CPUs=8 Gres=gpu:1 Features=h100",
        f"PartitionName=all Nodes={host} Default=YES",
        f"PartitionName=gpu Nodes={host}",
    ]
    (home / "gres.conf").write_text("Name=gpu File=/dev/null\n")
    (home / "slurm.conf").write_text("\n".join(settings) + "\n")
    env = os.environ | {"SLURM_CONF": str(home / "slurm.conf")}
    with ExitStack() as servers:
        for daemon in ("slurmctld", "slurmd"):
            servers.enter_context(serving(daemon, "-D", env=env))
        wait_for(lambda: b"idle" in subprocess.run(["sinfo"], env=env, capture_output=True).stdout, "the node", 60)
        yield env
        subprocess.run(["scancel", "--me"], env=env, check=False)
