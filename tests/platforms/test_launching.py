"""What happens around a campaign's container, with a stand-in for the engine."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from platforms.cards import Card, plug_amd, plug_nvidia
from support import kerneltrials, write

from kerneltrials.harness.backends import container, host, slurm, watch
from kerneltrials.harness.backends.engines.base import Engine, Image
from kerneltrials.harness.cli.backends import parse_invocation
from kerneltrials.harness.machine import strangers
from kerneltrials.harness.machine.gpus import find_gpus
from kerneltrials.harness.results.errors import InputError

pytestmark = pytest.mark.usefixtures("every_card_visible")


class Recording(Engine):
    name = "docker"

    def __init__(self, complaint):
        self.complaint, self.launches = complaint, []

    def find(self, reference):
        return Image(reference, "sha256:0")

    def run(self, launch, output=None):
        self.launches.append(launch)
        if self.complaint:
            output.write(self.complaint.encode())
        return 1 if self.complaint else 0


@pytest.fixture
def launch(tmp_path, monkeypatch):
    plug_nvidia(monkeypatch, Card("T400", 2, "GPU-display"), Card("H100", 80, "GPU-a"))
    monkeypatch.chdir(tmp_path)

    def run(complaint=None, arguments=("--device=cuda",)):
        engine = Recording(complaint)
        monkeypatch.setattr(container, "choose_engine", lambda *_: engine)
        container.run_in_container(parse_invocation(arguments), container.ContainerOptions(image="image"))
        return engine.launches

    return run


def test_the_container_gets_the_chosen_gpu_and_a_small_kernel_comes_first(launch):
    first, campaign = launch()
    assert Path(first.command[-2]).name == "small_kernel.py"
    assert (campaign.gpus, campaign.environment["CUDA_VISIBLE_DEVICES"]) == (["GPU-a"], "GPU-a")


def test_the_campaign_is_told_where_the_host_writes_of_strangers(launch):
    _, campaign = launch()
    [marker] = (word for word in campaign.command if word.startswith(f"{strangers.WATCH_VARIABLE}="))
    assert campaign.command[campaign.command.index(marker) - 1] == "env"
    assert Path(marker.partition("=")[2]).parent in {mount.target for mount in campaign.mounts}


def test_the_container_treats_an_amd_card_as_the_host_does(launch, tmp_path, monkeypatch):
    plug_amd(monkeypatch, tmp_path, (100301, 80, 12))
    write(tmp_path, {"kfd": "", "dri/renderD128": ""})
    monkeypatch.setattr(host, "AMD_DEVICES", [str(tmp_path / "kfd"), str(tmp_path / "dri")])
    chosen = {"HSA_OVERRIDE_GFX_VERSION": "10.3.0", "ROCR_VISIBLE_DEVICES": "0"}
    for name, value in chosen.items():
        monkeypatch.setenv(name, value)
    first, campaign = launch(arguments=["--device=rocm"])
    assert chosen.items() <= first.environment.items() & campaign.environment.items()


@pytest.mark.parametrize(("device", "said"), [("cuda", True), ("cpu", False)])
def test_a_gpus_duration_is_not_promised_for_a_cpu(launch, capsys, device, said):
    launch(arguments=["standard", f"--device={device}"])
    assert ("minutes on one data-centre GPU" in capsys.readouterr().err) == said


@pytest.mark.parametrize(
    ("complaint", "explanation"),
    [
        ("RuntimeError: Found no NVIDIA driver on your system.", "did not hand the GPU over"),
        ("CUDA error: CUDA-capable device(s) is/are busy or unavailable", "exclusive mode"),
        ("Error: setting up CDI devices: unresolvable CDI devices nvidia.com/gpu=all", "nvidia-ctk cdi generate"),
        ("crun: error executing hook `/usr/bin/nvidia-cdi-hook` (exit code: 1)", "Toolkit could not prepare"),
        ("something new", "something new"),
    ],
)
def test_a_kernel_that_fails_is_explained_and_nothing_is_written(launch, tmp_path, complaint, explanation):
    with pytest.raises(InputError, match=explanation):
        launch(complaint)
    assert not (tmp_path / "results").exists()


def test_the_host_tells_a_daemons_container_from_strangers(tmp_path, monkeypatch, wait_for):
    monkeypatch.setattr(strangers, "_sees_every_process", lambda: True)
    card, file = Card("H100", 80, "GPU-a"), tmp_path / "strangers.json"
    plug_nvidia(monkeypatch, card)

    def says(answer):
        file.unlink(missing_ok=True)
        wait_for(lambda: file.exists() and json.loads(file.read_text()) == {"GPU-a": answer}, answer, 10)

    with watch.watching(find_gpus("cuda"), file) as words:
        # A shell under the name tini stands in for it. It is orphaned, as a daemon's container is not our descendant.
        init = """exec -a tini "$0" -c 'sleep 60 >/dev/null & echo $!; exec >&-; wait' "$@" &"""
        card.users = [int(subprocess.check_output(["bash", "-c", init, shutil.which("sh"), *words]))]
        try:
            card.users.append(os.getppid())
            says(True)
            card.users.pop()
            says(False)
        finally:
            os.kill(card.users[0], 9)


def test_pytests_arguments_end_the_command_through_slurm_and_a_container():
    invocation = parse_invocation(["--device=cpu", "--fresh"], for_pytest=["--fresh", "--image=x"])
    [command] = slurm.shard_commands(invocation, slurm.SlurmOptions(1, 5, container=["--image=a.sif"]))
    assert command[3:] == [
        *("container", "--image=a.sif", "--device=cpu", "--out", str(invocation.out), "--shard", "0/1"),
        *("--", "--fresh", "--image=x"),
    ]


def test_a_part_that_an_image_lacks_plans_no_trials(tmp_path):
    lacking = {"KERNELTRIALS_LEFT_OUT": "flaggems liger-kernel native tritonbench"}
    done = kerneltrials("run", "quick", "--dry-run", "--device=cpu", env=lacking, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "builtin" in done.stdout
    assert not any(name in done.stdout for name in lacking["KERNELTRIALS_LEFT_OUT"].split())
    assert "built without native" in kerneltrials("run", "proteus", env=lacking, cwd=tmp_path).stderr
