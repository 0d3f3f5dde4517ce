"""Runs `kerneltrials run` inside an image, and leaves the campaign on the host."""

import os
import shutil
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..machine.gpus import AMD_OVERRIDE, Gpu
from ..model import Device, Environment
from ..results.errors import InputError
from ..store.folder import check_usable
from .engines import choose_engine
from .engines.base import Image, Launch, Mount
from .first_kernel import check_first_kernel
from .host import check_disk, check_suits_image, usable_gpus
from .images import built_image, existing_image
from .invocation import Invocation
from .mounts import plan_mounts, writable_folders
from .recipes import ImageOptions, load_recipe
from .watch import watching

_RESULTS_GB = 1
_STATUSES_OF_RUN = (0, 1, 2, 130)
# The container is handed every AMD GPU, so these mean inside what they mean outside.
_AMD_CHOICE = ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", AMD_OVERRIDE)


@dataclass(frozen=True)
class ContainerOptions:
    engine: str | None = None
    image: str | None = None  # By default, the device's recipe is built.
    mounts: Sequence[Path] = ()
    build: ImageOptions = field(default_factory=ImageOptions)


def required_device(invocation: Invocation) -> Device:
    if invocation.experiment.device is None:
        raise InputError("a container needs --device cuda, rocm or cpu")
    return invocation.experiment.device


def run_in_container(invocation: Invocation, options: ContainerOptions) -> int:
    device = required_device(invocation)
    if options.image and options.build != ImageOptions():
        raise InputError("--image names a finished image, so --base, --without and --add-tool cannot change it")
    _say_estimate(invocation)
    # All that can be refused is refused before the long build.
    check_usable(invocation.out)
    check_disk(invocation.out, _RESULTS_GB, "the campaign", "free some, or choose another --out")
    plan_mounts(invocation, options.mounts)
    passed = "cpu" if invocation.request.build_only else device
    gpus = usable_gpus(passed)
    if gpus and not options.image:
        check_suits_image(device, gpus[0])
    engine = choose_engine(options.engine, passed, options.image)
    image = existing_image(engine, options.image or built_image(engine, device, load_recipe(device, options.build)))

    with tempfile.TemporaryDirectory(prefix="kerneltrials-") as folder:
        shared = Path(folder).resolve()
        launch = Launch(
            image=image.reference,
            device=passed,
            command=[],
            mounts=[Mount(shared, shared)],
            workdir=shared,
            environment=_environment(invocation, image, gpus),
            gpus=[gpu.id for gpu in gpus],
        )
        if not invocation.request.dry_run:
            check_first_kernel(engine, launch, shared)
            for writable in writable_folders(invocation):
                writable.mkdir(parents=True, exist_ok=True)
        with watching(gpus, shared / "strangers.json") as watched:
            command = ["tethered", *watched, "kerneltrials", "run", *invocation.arguments, *invocation.for_pytest()]
            mounts = [*plan_mounts(invocation, options.mounts), *launch.mounts]
            status = engine.run(replace(launch, command=command, mounts=mounts, workdir=Path.cwd()))
    if status not in _STATUSES_OF_RUN:
        raise InputError(f"the container ended with status {status}; the same command resumes the campaign")
    return status


def _say_estimate(invocation: Invocation) -> None:
    if (minutes := invocation.experiment.minutes) and invocation.experiment.device != "cpu":
        estimate = f"All of '{invocation.request.experiment}' takes about {minutes:g} minutes on one data-centre GPU"
        print(f"{estimate}, once the image is built.", file=sys.stderr)


def _environment(invocation: Invocation, image: Image, gpus: Sequence[Gpu]) -> Environment:
    if invocation.experiment.device == "cuda":
        choice = {"CUDA_VISIBLE_DEVICES": ",".join(gpu.id for gpu in gpus)}
    else:
        choice = {name: value for name, value in os.environ.items() if name.startswith(_AMD_CHOICE)}
    return {
        **choice,
        **{name: os.environ[name] for name in invocation.experiment.pass_environment if name in os.environ},
        "COLUMNS": str(shutil.get_terminal_size((120, 24)).columns),
        "PYTHONUNBUFFERED": "1",
        "KERNELTRIALS_IMAGE": image.id,
    }
