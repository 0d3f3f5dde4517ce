"""Every shipped selection of the upstream suites, compiled for gfx90a, gfx942 and gfx1100 with a stand-in driver."""

import json
import os
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path

import pytest
from support import REPOSITORY

from kerneltrials.harness.globs import matches
from kerneltrials.harness.inputs import read_toml, validated
from kerneltrials.harness.suites.python.spec import SuiteSpec


@pytest.mark.slow
@pytest.mark.parametrize("name", ["tritonbench", "liger-kernel", "flaggems"])
def test_just_the_cases_that_cannot_compile_for_amd_are_expected_to_fail_there(name, tmp_path):
    home, checkout = REPOSITORY / "suites" / name, Path(os.environ.get("KERNELTRIALS_UPSTREAM", "/absent"), name)
    if not checkout.is_dir():
        pytest.skip(f"no checkout of {name}")
    suite = validated(SuiteSpec, read_toml(home / "suite.toml"), home)
    if missing := [package for package in ("triton", *suite.requires) if not any(distributions(name=package))]:
        pytest.skip(f"{missing} is not installed")
    variables = {
        "PYTHONPATH": os.pathsep.join(str(checkout / folder) for folder in suite.python_path),
        "TRITON_CACHE_DIR": str(tmp_path),
        "FLAGGEMS_CACHE_DIR": str(tmp_path),
        "GEMS_VENDOR": "amd" if name == "flaggems" else "",
    }
    script, out = REPOSITORY / "tests/triton/compile_for_amd.py", tmp_path / "problems.json"
    command = [sys.executable, "-B", script, out, checkout / suite.folder, *(home / "selections").iterdir()]
    subprocess.run(command, cwd=tmp_path, env=os.environ | variables, stdout=subprocess.DEVNULL, check=True)
    problems = json.loads(out.read_text())
    globs = [glob for known in suite.expected if "rocm" in known.device and known.status for glob in known.case]
    assert len(problems) > 30
    assert {case for case in problems if problems[case]} == {
        case for case in problems if any(matches(glob, case) for glob in globs)
    }, problems
