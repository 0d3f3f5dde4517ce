"""The cases of a project are pytest's, and its other programs are not run."""

import random
import re
import subprocess
import sys

import pytest
from support import WITHOUT_TORCH, kerneltrials, rows, write

DANGEROUS = "raise SystemExit('this must not run')"
PROJECT = {
    "pyproject.toml": """
        [tool.pytest.ini_options]
        pythonpath = ["src"]
        testpaths = ["checks"]
        python_files = ["check_*.py", "*_test.py"]
        addopts = "-x -n 2 -m 'not slow' --strict-markers"
        markers = ["slow"]
    """,
    "setup.py": DANGEROUS,
    "train.py": DANGEROUS,
    "src/lib/__init__.py": "",
    "src/lib/tool_test.py": DANGEROUS,
    "conftest.py": """
        import pytest
        def pytest_addoption(parser): parser.addoption("--size", default="1")
        def pytest_collection_finish(session):
            for item in session.items: item.was_seen = True
        @pytest.fixture
        def size(request): return request.config.getoption("--size")
    """,
    "checks/data.txt": "7",
    "checks/check_a.py": """
        import lib, pytest, unittest
        def test_reads_from_the_root(cache): assert open("checks/data.txt").read() == "7"
        def test_hook(request): assert request.node.was_seen
        def test_message():
            with pytest.raises(AssertionError, match="1 == 2"): assert 1 == 2
        def test_size(size): assert size == "1"
        @pytest.mark.slow
        def test_slow(): pass
        @pytest.mark.parametrize("n", [1, 2])
        def test_odd(n): assert n % 2
        class Old(unittest.TestCase):
            def test_passes(self): pass
            def test_fails(self): self.fail()
    """,
    "checks/deep/b_test.py": "import pytest\n@pytest.mark.skip\ndef test_skips(): pass",
    "checks/check_nothing.py": "",
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return write(tmp_path_factory.mktemp("project"), PROJECT)


def planned(folder, *options):
    done = kerneltrials("run", *options, "--dry-run", cwd=folder)
    return [line.strip().partition("::")[2] or line.strip() for line in done.stdout.splitlines() if line[:2] == "  "]


def test_cases_and_statuses_are_pytests(project, tmp_path):
    theirs = [sys.executable, "-B", "-m", "pytest", "-v", "-n0", "--maxfail=0", f"-ocache_dir={tmp_path}"]
    output = subprocess.run(theirs, cwd=project, capture_output=True, text=True).stdout
    words = {"PASSED": "ok", "FAILED": "failed", "SKIPPED": "skipped"}
    expected = {case: words[word] for case, word in re.findall(r"^(\S+::\S+) ([A-Z]+)", output, re.MULTILINE)}
    done = kerneltrials("run", "--suite", ".", "--repeats", 1, "--out", tmp_path / "out", cwd=project)
    assert {row["case"]: row["status"] for row in rows(tmp_path / "out")} == expected
    assert len(expected) == 9
    assert "only what pytest collects is a case: setup.py, train.py" in done.stdout
    assert "hold no test: checks/check_nothing.py" in done.stdout


@pytest.mark.parametrize(
    ("options", "cases"),
    [
        (["--suite", "checks", "-k", "(odd or size) and not 2"], ["test_size", "test_odd[1]"]),
        (["--suite", "checks/check_a.py", "-m", "slow"], ["test_slow"]),
        (
            ["--suite", "checks/check_a.py::Old::test_fails", "--suite", "checks/check_a.py::test_odd[2]"],
            ["test_odd[2]", "Old::test_fails"],
        ),
        (["--suite", ".", "-k", "check_a.py::test_o*"], ["test_odd[1]", "test_odd[2]"]),
        (["--suite", "train.py"], ["train.py"]),
    ],
)
def test_what_is_chosen(project, options, cases):
    assert planned(project, *options) == cases


def test_arguments_after_two_dashes_go_to_pytest(project, tmp_path):
    kerneltrials(
        "run",
        "--suite",
        "checks/check_a.py::test_size",
        "--out",
        tmp_path,
        "--repeats",
        1,
        "--",
        "--size=2",
        cwd=project,
    )
    assert [row["status"] for row in rows(tmp_path)] == ["failed"]


def test_no_test_vanishes_from_a_plain_folder(tmp_path):
    files = {
        "fill_test.py": "import helper\ndef test_it(): pass",
        "helper.py": "",
        "test_script_style.py": "print('ran')",
        "package/__init__.py": "",
        "package/module.py": DANGEROUS,
        "test_broken.py": "import absent",
        "broken/conftest.py": "1 / 0",
        "broken/test_below.py": "def test_it(): pass",
        "test_ids.py": "import pytest, uuid\n@pytest.mark.parametrize('n', [uuid.uuid4().hex])\ndef test_it(n): pass",
    }
    write(tmp_path / "suite", files)
    plan = kerneltrials("run", "--suite", "suite", "--dry-run", cwd=tmp_path).stdout
    assert "test_broken.py: ModuleNotFoundError: No module named 'absent'" in plan
    assert "package/module.py" in plan.partition("Left out")[2]
    kerneltrials("run", "--suite", "suite", "--repeats", 1, cwd=tmp_path)
    runs = {row["case"].partition("[")[0]: row for row in rows(tmp_path / "results/suite")}
    assert {case: row["status"] for case, row in runs.items()} == {
        "fill_test.py::test_it": "ok",
        "test_script_style.py": "ok",
        "test_broken.py": "failed",
        "broken/test_below.py": "failed",
        "test_ids.py::test_it": "failed",
    }
    assert "change between collections" in runs["test_ids.py::test_it"]["detail"]


def test_ids_drawn_with_a_seed_from_the_clock_stay_and_a_fixed_seed_is_kept(tmp_path):
    seeds = {"clock": "time.time() * 1e6", "none": "", "fixed": "7"}
    text = "import pytest, random, time\nrandom.seed({})  # time()\n"
    text += "@pytest.mark.parametrize('n', [random.random()])\ndef test_it(n): pass"
    write(tmp_path / "suite", {f"test_{name}.py": text.format(seed) for name, seed in seeds.items()})
    assert kerneltrials("run", "--suite", "suite", "--repeats", 1, cwd=tmp_path).returncode == 0
    assert f"test_fixed.py::test_it[{random.Random(7).random()}]" in {
        row["case"] for row in rows(tmp_path / "results/suite")
    }


@pytest.mark.parametrize(
    ("files", "cases"),
    [
        ([".git/HEAD", "tests/test_a.py"], ["test_it"]),
        (["examples/__init__.py", "tests/test_a.py"], ["test_it"]),
        ([".git/HEAD"], ["examples/mnist/main.py"]),
    ],
)
def test_the_examples_of_a_library_that_cannot_be_installed_are_not_run(tmp_path, files, cases):
    write(tmp_path, dict.fromkeys(files, "def test_it(): pass") | {"examples/mnist/main.py": DANGEROUS})
    assert planned(tmp_path, "--suite", ".") == cases


@pytest.mark.parametrize(("marker", "typed_in"), [(".git/HEAD", "unit"), ("notes.txt", ".")])
def test_a_conftest_far_above_the_tests_counts_as_it_does_for_pytest(tmp_path, marker, typed_in):
    conftest = "import pytest\n@pytest.fixture\ndef device(): return 'cpu'"
    tests = "def test_has(device): pass\ndef test_lacks(card): pass"
    project = write(tmp_path / "project", {marker: "", "conftest.py": conftest, "unit/deep/test_a.py": tests})
    options = ("--repeats", 1, "--out", tmp_path / "out")
    kerneltrials("run", "--suite", project / "unit/deep", *options, cwd=project / typed_in)
    details = {run["case"]: run["detail"] for run in rows(tmp_path / "out")}
    assert details == {"test_a.py::test_has": None, "test_a.py::test_lacks": "fixture 'card' not found"}


def test_a_dry_run_can_name_every_case(tmp_path):
    write(tmp_path, {f"{number}.py": "" for number in range(50)})
    assert "--all-cases" in planned(tmp_path, "--suite", ".")[-1]
    assert len(planned(tmp_path, "--suite", ".", "--all-cases")) == 50


def test_a_run_in_which_nothing_worked_does_not_succeed(tmp_path):
    write(tmp_path, {"test_a.py": "import pytest\ndef test_it(): pytest.skip()", "a.py": ""})
    assert kerneltrials("run", "--suite", "test_a.py", "--repeats", 1, cwd=tmp_path).returncode == 2
    write(tmp_path, {"e.toml": 'suites = "a.py"\ntools.profiler.prefix = ["sh", "-c", \'"$@"; exit 3\', "sh"]'})
    assert kerneltrials("run", "e.toml", "--repeats", 1, cwd=tmp_path).returncode == 1


def test_a_known_finding_hides_no_new_one(tmp_path):
    experiment = """
        suites = "a.py"
        configs = [{ tool = "mine" }]
        tools.mine.findings = '(?P<kind>\\w+) in (?P<kernel>\\w+) at (?P<file>\\S+):(?P<line>\\d+)'
        tools.mine.canary = "a.py"
        expected = [
            { reason = "known", kind = "overrun", kernel = "fill", source = "x = a * b" },
            { reason = "fails", status = "ok" },
        ]
    """
    known = "a = b = 1\nx = a * b\nprint('overrun in fill at a.py:2')\n"
    write(tmp_path, {"e.toml": experiment, "a.py": known})
    assert kerneltrials("run", "e.toml", "--repeats", 1, *WITHOUT_TORCH, cwd=tmp_path).returncode == 0
    write(tmp_path, {"a.py": known + "print('overrun in brand_new at a.py:2')"})
    assert kerneltrials("run", "e.toml", "--repeats", 1, *WITHOUT_TORCH, cwd=tmp_path).returncode == 1
    assert {row["kernel"]: row["expected"] for row in rows(tmp_path / "results/e", "findings")} == {
        "fill": "known",
        "brand_new": None,
    }
