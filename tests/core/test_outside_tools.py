"""Tools that live in their authors' folders, and cases that run in another Python."""

import json
import subprocess
import sys

from support import kerneltrials, rows, write

TOOL = """
    from kerneltrials.harness.api import Finding, Metric, Reading, Tool
    from neighbour import NUMBER

    class Mine(Tool):
        name = "mine"
        def read(self, evidence):
            match evidence.case.name:
                case "raises.py": raise KeyError("oops")
                case "returns_text.py": return "fine"
                case "bad_line.py": return Reading(findings=[Finding("bug", line="seven")])
            return Reading(metrics=[Metric("number", NUMBER)])

    TOOL = Mine()
"""


def test_a_tool_that_raises_or_returns_a_wrong_type_costs_only_its_own_trial(tmp_path):
    cases = {f"suite/{name}.py": "" for name in ("raises", "returns_text", "bad_line", "good")}
    write(tmp_path, cases | {"tool/mine.py": TOOL, "tool/neighbour.py": "NUMBER = 1"})
    arguments = ("run", "--suite", "suite", "--tool", "tool/mine.py", "--tool", "baseline", "--repeats", 1)
    assert kerneltrials(*arguments, cwd=tmp_path).returncode == 1
    failed = {row["case"]: row["detail"] for row in rows(tmp_path / "results/suite") if row["status"] != "ok"}
    assert failed.keys() == {"raises.py", "returns_text.py", "bad_line.py"}
    assert "read() raised KeyError" in failed["raises.py"]
    assert all("wrong type" in failed[case] for case in ("returns_text.py", "bad_line.py"))
    write(tmp_path, {"tool/neighbour.py": "NUMBER = 22"})
    assert "8 trials planned, 4 to run" in kerneltrials(*arguments, cwd=tmp_path).stdout
    assert [row["value"] for row in rows(tmp_path / "results/suite", "metrics")] == [22]


def test_two_versions_of_a_tool_and_an_installed_one(tmp_path):
    files = {
        "a.py": "",
        "e.toml": 'suites = "a.py"\nconfigs = [{ tool = "v1/mine.py" }, { tool = "v2/mine.py" }, { tool = "theirs" }]',
    }
    for version in (1, 2):
        files |= {f"v{version}/mine.py": TOOL, f"v{version}/neighbour.py": f"NUMBER = {version}"}
    files["site/their_tool.py"] = TOOL.replace("from neighbour import NUMBER", "NUMBER = 3").replace(
        '"mine"', '"theirs"'
    )
    files["site/theirs-1.dist-info/METADATA"] = "Name: theirs\nVersion: 1"
    files["site/theirs-1.dist-info/entry_points.txt"] = "[kerneltrials.tools]\ntheirs = their_tool:TOOL"
    write(tmp_path, files)
    kerneltrials(
        "run",
        tmp_path / "e.toml",
        "--repeats",
        1,
        "--out",
        tmp_path / "out",
        env={"PYTHONPATH": str(tmp_path / "site")},
    )
    numbers = {row["trial"]: row["value"] for row in rows(tmp_path / "out", "metrics")}
    assert {row["config"]: numbers[row["trial"]] for row in rows(tmp_path / "out")} == {
        "mine_v1": 1,
        "mine_v2": 2,
        "theirs": 3,
    }


def test_a_launcher_takes_a_script(tmp_path):
    launcher = (
        f"#!{sys.executable}\nimport runpy, sys\nprint('launched 7')\nrunpy.run_path(sys.argv[1], run_name='__main__')"
    )
    experiment = "suites = 'suite'\n[tools.mine]\nlauncher = 'bin/mytool'\nnumbers.n.pattern = 'launched (\\d)'"
    write(
        tmp_path,
        {"e.toml": experiment, "bin/mytool": launcher, "suite/a.py": "", "suite/test_a.py": "def test_it(): pass"},
    )
    (tmp_path / "bin/mytool").chmod(0o755)
    assert kerneltrials("run", tmp_path / "e.toml", "--repeats", 1, "--out", tmp_path / "out").returncode == 0
    assert [(row["start"], row["run_s"] > 0) for row in rows(tmp_path / "out")] == [("cold", True)] * 4
    assert [row["value"] for row in rows(tmp_path / "out", "metrics")] == [7, 7]


def test_cases_run_in_a_python_that_has_no_kerneltrials(tmp_path):
    for version in ("1.0", "2.0"):
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / version], check=True)
        [packages] = tmp_path.glob(f"{version}/lib/*/site-packages")
        write(packages, {"lib.py": f"print({version})", f"lib-{version}.dist-info/METADATA": ""})
    write(packages, {"in_one_only-3.0.dist-info/METADATA": ""})
    write(
        tmp_path,
        {
            "suite/a.py": "import lib",
            "e.toml": 'suites = "suite"\nconfigs = [{ python = "1.0" }, { python = "2.0/bin/python" }]',
        },
    )

    def printed(*options, env=None):
        kerneltrials("run", *options, "--repeats", 1, "--out", "out", "--fresh", cwd=tmp_path, env=env)
        return {row["config"]: (tmp_path / "out" / row["log"]).read_text().strip() for row in rows(tmp_path / "out")}

    assert printed("--suite", "suite", "--python", "1.0/bin/python") == {"baseline": "1.0"}
    assert printed("--suite", "suite", env={"VIRTUAL_ENV": str(tmp_path / "2.0")}) == {"baseline": "2.0"}
    assert printed("e.toml") == {"baseline_lib-1.0": "1.0", "baseline_lib-2.0": "2.0"}
    [session] = json.loads((tmp_path / "out/manifest.json").read_text())["sessions"]
    assert len({config["digest"] for config in session["configs"].values()}) == 2
