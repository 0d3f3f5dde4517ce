"""The CPU image, built by `nox -s bench-cpu` and run under a real engine."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import COMMAND, REPOSITORY, rows, write

from kerneltrials.harness.api import Config, Setting
from kerneltrials.harness.backends.engines.base import Launch
from kerneltrials.harness.backends.engines.podman import run_arguments
from kerneltrials.harness.tools import amd_asan

pytestmark = pytest.mark.slow

# Someone other than root, who can still read this checkout and its Python wherever they are.
STRANGER = ["setpriv", "--reuid=4321", "--regid=4321", "--clear-groups"]
STRANGER += ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
CONFINED = """
    import os, pathlib, socket

    assert os.getuid() == 4321
    assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en"))] == []
    assert "CapEff:\\t0000000000000000" in pathlib.Path("/proc/self/status").read_text()
    assert all(os.statvfs(path).f_flag & os.ST_RDONLY for path in ({project!r}, "/"))
    assert "SECRET" not in os.environ
"""
# A synthetic tool in two parts: a program for --add-tool, and a file for --tool that starts it.
ADDED = {
    "pyproject.toml": 'project = { name = "added", version = "1", scripts = { added = "added:main" } }',
    "added.py": "import sys\ndef main(): print(*sys.version_info[:2], sep='.')",
}
MINE = """
    import subprocess

    from kerneltrials.harness.api import Metric, Probe, Reading, Tool

    class Inside(Probe):
        def end(self):
            self.notes["python"] = subprocess.check_output(["added"], text=True).strip()

    class Mine(Tool):
        name = "mine"

        def probes(self, config, device):
            return (Inside,)

        def read(self, evidence):
            return Reading(metrics=[Metric("python", float(notes["python"])) for notes in evidence.notes(Inside)])

    TOOL = Mine()
"""
WHOLE_PYTHON = """
import _decimal, bz2, compression.zstd, ctypes, hashlib, lzma, pyexpat, readline, sqlite3, ssl, uuid, zlib
import tempfile, torch
from triton.runtime.build import _build

with tempfile.TemporaryDirectory() as folder:
    print("#include <Python.h>", file=open(f"{folder}/launcher.c", "w"), flush=True)
    ctypes.CDLL(_build("launcher", f"{folder}/launcher.c", folder, [], [], [], []))
print(open("/proc/self/maps").read())
"""
OVERRUN_UNDER_ASAN = """
grep -E '^(CapEff|Seccomp):' /proc/self/status
echo 'void *malloc(unsigned long); int main(int n) { return ((char *) malloc(1))[n]; }' > a.c
gcc -fsanitize=address a.c && ./a.out
grep -o -m1 heap-buffer-overflow asan.*
"""
PYTHON = (REPOSITORY / ".python-version").read_text().strip()


@pytest.fixture(scope="module")
def bench(engine, tmp_path_factory):
    """The session's first run, which builds the image."""
    folder = tmp_path_factory.mktemp("bench")
    nox = [*engine.enter, sys.executable, "-m", "nox", "--envdir", folder / "nox", "-s", "bench-cpu", "--"]
    first = [*nox, "--engine=podman", f"--base={engine.base}", "--without=native", "--without=upstream"]
    first += ["--add-tool", write(folder / "added", ADDED)]
    first += ["default", "--select=smoke", "--repeats=1", "--out", folder / "out"]
    subprocess.run(first, env=engine.env, cwd=REPOSITORY, check=True)
    (image,) = engine.podman("images", "--no-trunc", "--quiet", "kerneltrials-cpu").split()
    return SimpleNamespace(nox=nox, first=first, out=folder / "out", image=image)


def test_nox_leaves_a_campaign_and_its_figures(bench, engine):
    runs = rows(bench.out)
    assert {(run["tool"], run["status"], run["verdict"]) for run in runs} == {
        ("baseline", "ok", None),
        ("kernelcheck", "ok", "clean"),
        ("triton-sanitizer", "ok", "clean"),
    }
    assert (bench.out / "report/index.html").is_file()
    manifest = (bench.out / "manifest.json").read_text()
    assert bench.image in manifest
    assert engine.podman("images", "--format={{.Digest}}", engine.base).strip() in manifest


def test_the_same_command_again_builds_and_measures_nothing(bench, engine):
    before = rows(bench.out)
    output = subprocess.check_output(bench.first, env=engine.env, cwd=REPOSITORY, stderr=subprocess.STDOUT, text=True)
    assert "Building" not in output
    assert rows(bench.out) == before


def test_python_builds_launchers_and_shadows_only_the_libraries_that_the_base_has_too_old(bench, engine):
    mapped = engine.podman("run", "--rm", bench.image, "python", "-c", WHOLE_PYTHON)
    assert set(re.findall(r"/opt/python/lib/(lib\w+)", mapped)) == {"libcrypto", "libexpat", "libmpdec", "libssl"}


def test_through_the_docker_sdk_a_tool_file_runs_confined_and_the_results_are_the_callers(bench, engine, tmp_path):
    write(tmp_path, {"mes noyaux é/confined.py": CONFINED.format(project=str(tmp_path)), "mine.py": MINE})
    os.chown(tmp_path, 4321, 4321)
    arguments = ["--engine=docker", f"--image={bench.image}", "--device=cpu", "--suite=mes noyaux é", "--repeats=1"]
    command = [*STRANGER, *COMMAND, "container", *arguments, "--tool=./mine.py", "--out=out"]
    done = subprocess.run(command, env=engine.env | {"SECRET": "1"}, cwd=tmp_path, check=False)
    assert (done.returncode, [run["status"] for run in rows(tmp_path / "out")]) == (0, ["ok"])
    assert [(row["name"], row["value"]) for row in rows(tmp_path / "out", "metrics")] == [("python", float(PYTHON))]
    assert {(path.lstat().st_uid, path.lstat().st_gid) for path in (tmp_path / "out").rglob("*")} == {(4321, 4321)}
    assert not engine.podman("ps", "--all", "--quiet")


def test_under_podman_a_vendors_hook_can_link_its_driver_into_the_image(bench, engine, tmp_path):
    """The synthetic hook runs at the same stage as NVIDIA's, and writes to the container's root as they do."""
    link = "import json, os, sys; os.symlink('/x', json.load(sys.stdin)['root'] + '/usr/lib/libcuda.so.1')"
    hook = {"hookName": "createContainer", "path": sys.executable, "args": [sys.executable, "-c", link]}
    device = {"name": "all", "containerEdits": {"hooks": [hook]}}
    write(tmp_path, {"nvidia.json": json.dumps({"cdiVersion": "0.5.0", "kind": "nvidia.com/gpu", "devices": [device]})})
    launch = Launch(bench.image, "cuda", ["readlink", "/usr/lib/libcuda.so.1"], [], Path("/"), {})
    # Podman reads such files only from fixed folders, so this one appears there in a mount namespace of its own.
    show = f'mount -t tmpfs none /run && mkdir /run/cdi && cp "{tmp_path}/nvidia.json" /run/cdi && exec podman "$@"'
    command = [*engine.enter, "unshare", "--mount", "sh", "-c", show, "-", *run_arguments(launch, "hooked")]
    assert subprocess.check_output(command, env=engine.env, stdin=subprocess.DEVNULL, text=True) == "/x\n"


def test_asan_reports_with_no_capabilities_and_the_engines_seccomp_filter(bench, engine, monkeypatch):
    """gcc's AddressSanitizer stands in for ROCm's, with the options that amd-asan gives it."""
    monkeypatch.setattr(amd_asan, "_libraries", lambda: [Path("/absent/llvm/lib/clang/22/lib/linux/asan.so")] * 2)
    variables = amd_asan.TOOL.environment(Setting(Config("it", "amd-asan"), "rocm", "triton", Path("/tmp")))
    options = {"ASAN_OPTIONS": variables["ASAN_OPTIONS"]}
    launch = Launch(bench.image, "cpu", ["sh", "-c", OVERRUN_UNDER_ASAN], [], Path("/tmp"), options)
    command = [*engine.enter, "podman", *run_arguments(launch, "sanitized")]
    said = subprocess.check_output(command, env=engine.env | options, stdin=subprocess.DEVNULL, text=True)
    assert said.split() == ["CapEff:", "0" * 16, "Seccomp:", "2", "heap-buffer-overflow"]


@pytest.mark.parametrize(
    ("name", "how"),
    [("podman", signal.SIGINT), ("docker", signal.SIGINT), ("podman", signal.SIGKILL), ("docker", signal.SIGKILL)],
)
def test_stopping_nox_ends_the_container_and_keeps_finished_trials(bench, engine, tmp_path, wait_for, name, how):
    out = tmp_path / "out"
    first_run_is_quick = f"""
        import pathlib, time

        ran, waiting = pathlib.Path("{out}/ran"), pathlib.Path("{out}/waiting")
        if ran.exists() and b'"run"' in b"".join(path.read_bytes() for path in ran.parent.glob("journal/*.jsonl")):
            waiting.touch()
            time.sleep(600)
        ran.touch()
    """
    suite = write(tmp_path / "suite", {"case.py": first_run_is_quick})
    command = [*bench.nox, f"--engine={name}", f"--image={bench.image}", "--suite", suite, "--repeats=2", "--out", out]
    command = ["env", "--default-signal=INT", *command]  # a shell's background job would inherit it ignored
    with subprocess.Popen(command, env=engine.env, cwd=REPOSITORY, start_new_session=True) as nox:
        wait_for(lambda: (out / "waiting").exists() or nox.poll() is not None, "the second trial")
        os.killpg(nox.pid, how)  # as a terminal does
    if how == signal.SIGKILL:
        wait_for(lambda: not engine.podman("ps", "--quiet"), "the container to end")
        engine.podman("rm", "--all", "--ignore")  # Podman may be removing it at this moment.
    else:
        assert nox.returncode == 130
        assert not engine.podman("ps", "--all", "--quiet")
    assert [run["status"] for run in rows(out)] == ["ok"]
