"""What AMD's profilers share."""

import os
from pathlib import Path

from ..api import NotOffered
from ..machine.gpus import find_gpus
from ..machine.programs import find_program, program_version

# Instructions and waves: all from one hardware block, so that they fit one pass.
COUNTERS = ("SQ_WAVES", "SQ_INSTS_VALU", "SQ_INSTS_SALU")
CARDS = Path("/sys/class/drm")


def rocm_program(name: str, remedy: str) -> str:
    return find_program(name, remedy, [Path(os.environ.get("ROCM_PATH", "/opt/rocm")) / "bin"])


def check_steady_power() -> None:
    """Raise NotOffered if the GPU is a Radeon whose counters would be wrong, often 0, in its present power state."""
    for gpu in find_gpus("rocm"):
        level = CARDS / f"{gpu.render_node}/device/power_dpm_force_performance_level"
        if gpu.arch.startswith(("gfx11", "gfx12")) and level.exists() and not level.read_text().startswith("profile_"):
            raise NotOffered(
                f"a {gpu.arch} counts correctly only in a stable power state; run `sudo amd-smi set -l stable_std` on "
                "the host, and `sudo amd-smi set -l auto` before you measure times again"
            )


def rocm_version(program: str) -> str:
    """Return the version of the ROCm release that holds the program, because older profilers have no --version."""
    release = Path(program).resolve().parents[1] / ".info/version"
    return release.read_text().strip() if release.is_file() else program_version(program, "--version")
