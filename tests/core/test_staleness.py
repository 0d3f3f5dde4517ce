"""A stored result stands only while all that it depended on does, and nothing else makes it run again."""

import random
import shutil

import pytest
from support import WITHOUT_TORCH, kerneltrials, rows, write

# Each test passes while its input says 1. An import statement for `package` would make every worker load torch.
TESTS = """
    import glob, importlib.util, os, pathlib, subprocess, sys, pytest
    HERE = pathlib.Path(__file__).parent
    OUTSIDE = HERE.parents[1]

    def test_library(): import lib; assert lib.VALUE == 1
    def test_package(): assert __import__("package").VALUE == 1
    def test_built_path(): assert (OUTSIDE / ("da" + "ta")).read_text() == "1"
    def test_conftest(value): assert value == 1
    def test_variable(): assert os.environ["NUM_TOKENS"] == "1"
    def test_absent_file(): assert not os.path.exists(HERE / ("over" + "ride"))
    def test_listing(): assert len(glob.glob(f"{OUTSIDE}/shapes/*")) == 1
    def test_absent_module(): assert not importlib.util.find_spec("opt" + "ional")
    def test_child(): subprocess.run([sys.executable, str(OUTSIDE / ("chi" + "ld.py"))], check=True)
    def test_by_path():
        spec = importlib.util.spec_from_file_location("by_path", OUTSIDE / ("by_" + "path.py"))
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        assert module.VALUE == 1
"""
PARAMETERS = """
    import os, pytest
    @pytest.mark.parametrize("n", range(__import__("package").VALUE + int(os.environ["EXTRA"])))
    def test_n(n): assert n < 2
"""
# For each input, these are its file and that file's text for the values 1 and 2. No text means no file.
INPUTS = {
    "library": ("project/lib.py", "VALUE = 1", "VALUE = 2"),
    "package": ("site-packages/package/__init__.py", "VALUE = 1", "VALUE = 2"),
    "built_path": ("data", "1", "2"),
    "conftest": ("project/conftest.py", *(f"import pytest\n@pytest.fixture\ndef value(): return {n}" for n in (1, 2))),
    "absent_file": ("project/tests/override", None, ""),
    "listing": ("shapes/second", None, ""),
    "absent_module": ("site-packages/optional.py", None, ""),
    "child": ("child.py", "", "raise SystemExit(1)"),
    "by_path": ("by_path.py", "VALUE = 1", "VALUE = 2"),
    "new_tests": ("project/tests/test_new.py", None, "def test_new(): pass"),
    "experiment": ("project/e.toml", *(f'suites = "tests"\nrepeats = 1\nenvironment.EXTRA = {n}' for n in (1, 2))),
}


class Project:
    def __init__(self, home):
        self.home, self.variable = home, "1"
        files = {"tests/test_inputs.py": TESTS, "tests/test_parameters.py": PARAMETERS, "setup.py": ""}
        write(home / "project", files)
        write(home, {"shapes/first": ""})
        for name in INPUTS:
            self.set(name, 1)

    def set(self, name, value):
        if name == "variable":
            self.variable = str(value)
        elif (text := INPUTS[name][value]) is None:
            (self.home / INPUTS[name][0]).unlink(missing_ok=True)
        else:
            write(self.home, {INPUTS[name][0]: text})
            shutil.rmtree(self.home / "site-packages/package/__pycache__", ignore_errors=True)  # As pip does.

    def run(self, *options, out="results/e", cache="cache"):
        environment = {"NUM_TOKENS": self.variable, "PYTHONPATH": str(self.home / "site-packages")}
        environment["XDG_CACHE_HOME"] = str(self.home / cache)
        self.done = kerneltrials("run", "e.toml", "--out", out, *options, cwd=self.home / "project", env=environment)
        assert self.done.returncode in (0, 1), self.done.stderr
        return {row["case"]: row["status"] for row in rows(self.home / "project" / out)}


@pytest.mark.slow
def test_a_resumed_campaign_always_gives_what_a_fresh_one_gives(tmp_path):
    project, draws = Project(tmp_path), random.Random(1)
    assert set(project.run().values()) == {"ok"}
    project.run()
    assert ", 0 to run" in project.done.stdout
    names = [*INPUTS, "variable"]
    draws.shuffle(names)
    changed = set()
    # Each input is edited alone, so that no edit hides behind another, and then one is changed back.
    edits = [*names, draws.choice(names)]
    narrowed_steps = draws.sample(range(1, len(edits)), 2)
    for step, name in enumerate(edits, 1):
        changed ^= {name}
        project.set(name, 1 + (name in changed))
        narrowed = project.run("-k", "test_n") if step in narrowed_steps else {}
        resumed = project.run()
        # The last assertion knows the answer after the other edits, and a fresh campaign is slow.
        if name in ("package", "new_tests", "experiment") or step == len(edits):
            assert resumed == project.run(out=tmp_path / f"fresh{step}", cache=f"cache{step}"), name
        assert narrowed.items() <= resumed.items()
        failed = {case.partition("::test_")[2] for case, status in resumed.items() if status == "failed"}
        assert {name for name in failed if "[" not in name} == changed - {"new_tests", "experiment"}


def test_what_is_read_without_being_opened_by_python_counts_too(tmp_path):
    checks = {
        "mapped": "import torch; assert torch.from_file(path, size=1, dtype=torch.uint8) == ord('1')",
        "storage": "import torch; assert torch.UntypedStorage.from_file(path, nbytes=1)[0] == ord('1')",
        "argument": "assert subprocess.check_output(['cat', path]) == b'1'",
        "shell": "assert os.popen(f'cat <{path}').read() == '1'",
        "size": "assert os.path.getsize(path) == 1",
        "access": "assert not os.access(path + '.new', os.F_OK)",
        "link": "assert not os.path.lexists(path + '.new')",
        "copied_variable": "assert not os.environ.copy().get('MY_SIZE')",
        "listed_variable": "assert not [name for name in os.environ if name.startswith('MY_')]",
        "shell_variable": "assert not os.system('test -z $MY_SIZE')",
        "control": "pass",
    }
    start = "import os, subprocess\npath = '../' + os.path.basename(__file__)[:-3]\n"
    write(tmp_path / "suite", {f"{name}.py": start + check for name, check in checks.items()})
    files = [name for name in checks if "variable" not in name]

    def failures(**variables):
        said = kerneltrials("run", "--suite", "suite", "--repeats", 1, cwd=tmp_path, env=variables).stdout
        return int(said.split()[3]), {row["case"][:-3] for row in rows(tmp_path / "results/suite") if row["exit_code"]}

    write(tmp_path, dict.fromkeys(files, "1"))
    assert failures() == (len(checks), set())
    write(tmp_path, {name + end: "22" for name in files for end in ("", ".new")})
    assert failures() == (len(files) - 1, set(files) - {"control"})
    assert failures(MY_SIZE="2")[1] == set(checks) - {"control"}


def test_only_the_edited_file_runs_again_and_the_plan_says_why(tmp_path):
    # Triton asks for the architecture on a GPU, which copies the whole environment for a subprocess.
    library = "import os, platform\ndef key(): platform.architecture()\ndef size(): dict(os.environ)['SIZE']"
    write(tmp_path, {"site-packages/library.py": library})
    tests = {f"test_{name}.py": "def test_it(): __import__('library').key()" for name in "abc"}
    tests["sized.py"] = "__import__('library').size()"
    write(tmp_path / "tests", tests | {"s.py": "open('x' + '.txt')", "x.txt": ""})
    arguments, installed = ("run", "--suite", "tests", "--repeats", 1), {"PYTHONPATH": str(tmp_path / "site-packages")}
    kerneltrials(*arguments, cwd=tmp_path, env=installed | {"SIZE": "0"})
    write(tmp_path / "tests", {"test_b.py": "def test_it(): assert 1", "x.txt": "new", "notes.md": ""})
    said = kerneltrials(*arguments, cwd=tmp_path, env=installed | {"COLUMNS": "33", "SIZE": "1", "UNREAD": "1"}).stdout
    assert "5 trials planned, 3 to run" in said
    assert "Running 1 trial again: the variable SIZE has changed" in said
    assert "Running 1 trial again: test_b.py has changed" in said
    assert "Running 1 trial again: x.txt has changed" in said


def test_a_program_runs_again_when_a_variable_that_it_names_changes(tmp_path):
    write(tmp_path, {"suite.toml": 'programs.a.run = "./a"', "a": '#!/bin/sh\nexit "$WANTED_STATUS"'})
    (tmp_path / "a").chmod(0o755)
    for status in "01":
        kerneltrials(
            "run", "--suite", "suite.toml", "--repeats", 1, "--out", "out", cwd=tmp_path, env={"WANTED_STATUS": status}
        )
        assert [row["exit_code"] for row in rows(tmp_path / "out")] == [int(status)]


def test_a_librarys_variable_is_named_when_it_makes_trials_run_again(tmp_path):
    write(tmp_path, {"suite.toml": 'programs.a.run = "true"'})
    for variables, reason in (
        ({"LD_LIBRARY_PATH": "/one"}, ""),
        ({"LD_LIBRARY_PATH": "/other"}, "again: the variable LD_LIBRARY_PATH has changed"),
        ({"LD_LIBRARY_PATH": "/other", "OMP_DYNAMIC": "true"}, "again: a new variable is set"),
    ):
        said = kerneltrials("run", "--suite", "suite.toml", "--repeats", 1, cwd=tmp_path, env=variables).stdout
        assert "1 to run" in said
        assert reason in said


def test_a_variable_that_only_a_subprocess_may_read_counts_but_is_not_stored_by_itself(tmp_path):
    write(tmp_path, {"a.py": "import subprocess; subprocess.run(['sh', '-c', 'true'])"})
    for code in ("1234", "5678"):
        arguments = ("run", "--suite", "a.py", "--repeats", 1, "--out", "out")
        said = kerneltrials(*arguments, cwd=tmp_path, env={"MY_DOOR": code}).stdout
        assert "1 to run" in said
    assert "one that it may read unseen has changed" in said
    assert "MY_DOOR" not in (tmp_path / "out/journal/main.jsonl").read_text()


def test_an_edited_wrapper_or_canary_runs_again_and_labels_do_not(tmp_path):
    experiment = (
        'suites = "suite"\nrepeats = 1\ntools.mine = { prefix = "sh wrap.sh", findings = "BUG", canary = "bug.py" }'
    )
    write(tmp_path, {"e.toml": experiment, "wrap.sh": '"$@"', "bug.py": "print('BUG')", "suite/a.py": ""})

    def run(*options):
        said = kerneltrials("run", tmp_path / "e.toml", "--out", tmp_path / "out", *WITHOUT_TORCH, *options).stdout
        return int(said.split()[3]), {row["tool"]: row for row in rows(tmp_path / "out")}

    count, runs = run()
    assert (count, runs["baseline"]["start"], runs["mine"]["start"]) == (2, "cold", "cold")
    write(tmp_path, {"bug.py": ""})
    assert run()[0] == 1
    write(tmp_path, {"suite/suite.toml": 'planted."a.py" = "overrun"'})
    count, runs = run()
    assert (count, [row["planted"] for row in runs.values()]) == (0, ["overrun"] * 2)
    write(tmp_path, {"wrap.sh": '"$@"; echo BUG'})
    assert "mine" not in run("--tool", "baseline")[1]
    assert run()[1]["mine"]["verdict"] == "findings"


def test_a_canary_that_could_not_run_is_tried_again(tmp_path):
    canary = f"import posix\nassert posix.access({str(tmp_path / 'mended')!r}, 0)\nprint('BUG')"
    experiment = 'suites = "suite"\nrepeats = 1\ntools.mine = { findings = "^BUG", canary = "bug.py" }'
    write(tmp_path, {"e.toml": experiment, "bug.py": canary, "suite/a.py": ""})
    for missed in (True, False):
        kerneltrials("run", "e.toml", "--tool", "mine", *WITHOUT_TORCH, cwd=tmp_path)
        assert ["missed a planted bug" in row["detail"] for row in rows(tmp_path / "results/e")] == [missed]
        (tmp_path / "mended").touch()


def test_a_second_suite_or_experiment_pushes_nothing_out(tmp_path):
    files = {f"{name}/tests/a.py": f"print('{name}')" for name in ("one", "two")}
    write(tmp_path, files | {f"{size}.toml": f'suites = "one/tests"\nenvironment.SIZE = {size}' for size in (1, 2)})
    commands = [("--suite", "one/tests"), ("--suite", "two/tests"), ("1.toml",), ("2.toml",)]
    for command in commands:
        kerneltrials("run", *command, "--repeats", 1, "--out", "out", cwd=tmp_path)
    assert sorted(row["suite"] for row in rows(tmp_path / "out")) == ["tests", "tests", "tests", "two/tests"]
    for command in commands[1:3]:
        assert ", 0 to run" in kerneltrials("run", *command, "--repeats", 1, "--out", "out", cwd=tmp_path).stdout
