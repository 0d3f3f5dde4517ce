"""Selection files, the old runner's whitelists among them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import fake_gpus, kerneltrials, rows, sample, write

from kerneltrials.harness.model import Case
from kerneltrials.harness.suites.selection import Entry, read_selection, select

CASES = [
    "add.py",
    "deep/add_one.py",
    "test_a.py::test_x[1]",
    "test_a.py::test_x[*]",
    "test_a.py::test_x_more",
    "test_a.py::TestGroup::test_y",
]


def chosen(entries, names):
    by_entry = select([Case(name, "") for name in names], entries)
    return [[case.name for case in by_entry[entry]] for entry in entries]


@pytest.mark.parametrize(
    ("line", "indices"),
    [
        ("add", [0]),
        ("add*", [0, 1]),
        ("add_one.py", [1]),
        ("deep/", [1]),
        (".\\deep\\add_one.py", [1]),
        ("test_a.py", [2, 3, 4, 5]),
        ("test_a.py::test_x", [2, 3]),
        ("tests/test_a.py :: test_x", [2, 3]),
        ("test_a.py::test_x[*]", [3]),
        ("test_a.py::TestGroup", [5]),
        ("test_a.py::TestGroup::test_y", [5]),
        ("test_a.py::test", []),
    ],
)
def test_what_a_line_selects(line, indices):
    assert chosen([Entry(line, "")], CASES) == [[CASES[index] for index in indices]]


@pytest.mark.parametrize("suite", ["tritonbench", "liger_kernel", "flag_gems"])
def test_each_line_of_an_old_whitelist_selects_its_own_cases(suite):
    entries = read_selection(sample(f"runner/{suite}_whitelist.txt"))
    cases = [[f"{entry.text}[{dtype}]" for dtype in "ab"] if entry.node else [entry.text] for entry in entries]
    assert len(entries) >= 20
    assert chosen(entries, [name for own in cases for name in own]) == cases


@given(
    st.lists(st.text(st.characters(categories=["L", "N", "P", "S", "Zs"])), min_size=1, max_size=4, unique=True),
    st.sampled_from(["\n", "\r\n", " \n\n\t", "\n# a comment\n"]),
    st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_any_id_selects_itself_however_the_file_is_saved(tmp_path, ids, ending, encoding):
    names = [f"test_a.py::test_x[{text}]" for text in ids]
    (tmp_path / "list.txt").write_bytes(ending.join(names).encode(encoding))
    assert chosen(read_selection(tmp_path / "list.txt"), names) == [[name] for name in names]


@pytest.mark.parametrize(
    ("device", "ran"),
    [("cpu", {"small.py": "ok", "card.py": "skipped"}), ("cuda", {"large.py": "ok", "card.py": "ok"})],
)
def test_a_suite_can_have_other_cases_and_variables_on_a_cpu(tmp_path, device, ran):
    files = {
        "suite.toml": 'gpu_only = "card.py"\nenvironment = { SIZE = "large" }\ncpu_environment = { SIZE = "small" }',
        "selections/some.txt": "large.py\ncard.py",
        "selections/some-cpu.txt": "small.py\ncard.py",
        "card.py": "pass",
        **{f"{size}.py": f"import os; assert os.environ['SIZE'] == '{size}'" for size in ("small", "large")},
    }
    suite, out = write(tmp_path / "suite", files), tmp_path / "out"
    options = ("--select", "some", "--device", device, "--repeats", 1, "--out", out)
    kerneltrials("run", "--suite", suite, *options, env=fake_gpus(tmp_path))
    assert {run["case"]: run["status"] for run in rows(out)} == ran
