"""Finds the compiler, the CUDA toolkit and Proteus. Images copy this file early, so it imports almost nothing."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ...model import Device, Environment, Unavailable, digest, file_digest

PROTEUS_VERSION = "2026.10.0"
PROTEUS_SHA256 = "2083243878791823272e0c5d6e08b36b3e7fab15adec92cfb96fd59fb41bcff6"  # of its source release on PyPI
CLANG_VERSIONS = (22, 21, 20, 19)


@dataclass(frozen=True)
class Proteus:
    """An install of Proteus."""

    root: Path

    @property
    def lib(self) -> Path:
        return self.root / ("lib64" if (self.root / "lib64").is_dir() else "lib")

    @property
    def version(self) -> str | None:
        return self._configured("proteusConfigVersion.cmake", r'set\(PACKAGE_VERSION "([\d.]+)"')

    @property
    def llvm_major(self) -> str | None:
        return self._configured("proteusConfig.cmake", r'PROTEUS_LLVM_VERSION "(\d+)')

    def serves(self, device: Device) -> bool:
        backend = {"cuda": "CUDA", "rocm": "HIP"}.get(device)
        enabled = self._configured("proteusConfig.cmake", rf'set\(PROTEUS_ENABLE_{backend} "(\w*)"')
        return (enabled or "on").lower() not in ("off", "no", "false", "0")

    def fingerprint(self) -> str:
        libraries = [*self.lib.glob("libproteus.*"), *self.lib.glob("libProteusPass.so")]
        return digest([file_digest(library) for library in sorted(libraries)])

    def _configured(self, name: str, pattern: str) -> str | None:
        file = self.lib / "cmake/proteus" / name
        found = re.search(pattern, file.read_text(errors="replace")) if file.is_file() else None
        return found[1] if found else None


def pinned_proteus(device: Device) -> Proteus:
    """Where `install-proteus` puts it, whether or not it has."""
    # An image runs this module before the rest of the harness is there, so it cannot import `user_cache`.
    cache_home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    home = Path(os.environ.get("KERNELTRIALS_PROTEUS") or cache_home / "kerneltrials/proteus")
    return Proteus(home.absolute() / f"{PROTEUS_VERSION}-{device}")


def find_compiler(given: str | None, device: Device, proteus: Proteus | None, environment: Environment) -> str:
    """Return one compiler for every mode: the given one, or else the clang that Proteus needs, or else the vendor's."""
    if given:
        names = [given]
    elif device == "rocm":
        names = [str(rocm_home(environment) / "llvm/bin/clang++"), "hipcc"]
    else:
        majors = [proteus.llvm_major] if proteus and proteus.llvm_major else CLANG_VERSIONS
        names = [*(f"clang++-{major}" for major in majors), "clang++", "nvcc" if device == "cuda" else "c++"]
    for name in names:
        if found := shutil.which(name, path=environment.get("PATH")):
            return str(Path(found).absolute())
    raise Unavailable(f"no compiler {given or names[0]} was found; give --compiler, or --builds with finished programs")


def rocm_home(environment: Environment) -> Path:
    return Path(environment.get("ROCM_PATH") or "/opt/rocm")


def cuda_home(environment: Environment) -> Path:
    given = environment.get("CUDA_HOME") or environment.get("CUDA_PATH")
    usual, nvcc = Path("/usr/local/cuda"), shutil.which("nvcc", path=environment.get("PATH"))
    return Path(given) if given else usual if usual.is_dir() or not nvcc else Path(nvcc).resolve().parents[1]


def cuda_target(environment: Environment) -> Path:
    """Return the folder with the toolkit's include/ and lib/, which a conda prefix does not have at its top."""
    home = cuda_home(environment)
    return next((header.parents[1] for header in home.glob("targets/*/include/cuda_runtime.h")), home)


def cuda_lib(environment: Environment) -> Path:
    target = cuda_target(environment)
    return target / ("lib64" if (target / "lib64").is_dir() else "lib")


def output_of(*command: str | Path) -> str:
    """Return what a toolchain's command prints, if it succeeds."""
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", input="", check=False)
    except OSError as error:
        raise Unavailable(f"{command[0]} does not start: {error.strerror}") from None
    if done.returncode:
        ending = "\n".join((done.stdout + done.stderr).strip().splitlines()[-25:])
        raise Unavailable(f"{Path(command[0]).name} exited with {done.returncode}:\n{ending}")
    return done.stdout


@cache
def compiler_version(compiler: str) -> str:
    """Return the line of its banner with the version, which names no folder of this machine."""
    try:
        banner = output_of(compiler, "--version")
    except Unavailable:
        banner = ""
    return next((line.strip() for line in banner.splitlines() if re.search(r"\d\.\d", line)), Path(compiler).name)
