"""compare and verify."""

import pytest
from simulation import Simulation, faults_suite, finding
from support import kerneltrials
from typer.testing import CliRunner

from kerneltrials.analysis import Study, load
from kerneltrials.analysis.claims import Claim, judge
from kerneltrials.analysis.comparison import Change, compare
from kerneltrials.harness.cli.reporting import commands
from kerneltrials.harness.results.errors import InputError

CLAIMS = """
[claims.cost]
says = "The tool triples run time."
command = "kerneltrials run cost"
ratio = "overhead"
suite = "suite"
config = "tool"
value = 3
tolerance = 0.15
cases = 4
"""


def timed(folder, seed, cost=3, cases=4, **everywhere):
    simulation = Simulation(seed, **everywhere)
    for case in range(cases):
        simulation.add(f"case{case}", "baseline", 1 + case).add(f"case{case}", "tool", (1 + case) * cost)
    simulation.session["reference"] = "tool"  # Claims and comparisons must take no notice of this.
    return simulation.write(folder / str(seed))


def invoke(*arguments):
    return CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False)


def test_compare_exits_with_1_only_for_the_worse(tmp_path):
    old, same, slow = timed(tmp_path, 1), timed(tmp_path, 2, tool_version="2"), timed(tmp_path, 3, cost=3.6)
    alike, faster, slower = (
        invoke("compare", old, same),
        invoke("compare", slow, old),
        kerneltrials("compare", old, slow),
    )
    assert (alike.exit_code, faster.exit_code, slower.returncode) == (0, 0, 1)
    assert "no change beyond noise" in alike.output
    assert "The version of tool differs" in alike.output
    assert "faster: suite, tool" in faster.output
    assert "slower: suite, tool, geometric mean of all cases: 1.2" in slower.stdout
    assert "baseline" not in slower.stdout


def test_compare_names_each_change_of_outcome(tmp_path):
    clean, flagged = {"verdict": "clean"}, {"verdict": "findings", "status": "failed", "findings": [finding()]}
    moved = flagged | {"findings": [finding(6)]}
    rewritten = flagged | {"findings": [finding() | {"source": "y = tl.load(other)"}]}
    cases = {
        "newly failing": ({}, {"status": "crashed"}),
        "newly flagged": (clean, flagged),
        "newly flagged, elsewhere": (flagged, moved),
        "newly flagged, on an edited line": (flagged, rewritten | {"case_digest": "new"}),
        "no longer caught": (flagged | {"planted": "overrun"}, clean | {"planted": "overrun"}),
        "no longer checked": (clean, {"verdict": "inconclusive"}),
        "no longer failing": ({"status": "timeout"}, {}),
        "no longer flagged": (flagged, clean),
        "unchanged": (flagged, flagged),
        "unchanged, but edited": (flagged, moved | {"case_digest": "new"}),
    }
    old, new = Simulation(1).add("gone", "tool", 1), Simulation(2)
    for case, (before, after) in cases.items():
        old.add(case, "tool", 1, **before)
        new.add(case, "tool", 1, **after)
    found = compare(Study(load(old.write(tmp_path / "old"))), Study(load(new.write(tmp_path / "new"))), 0.1)
    assert [(change.kind, change.subject) for change in found.changes if change.kind != "missing"] == [
        (case.split(",")[0], f"suite, tool, {case}") for case in cases if "unchanged" not in case
    ]
    assert len(found.alarms) == 7
    assert Change("missing", "suite, tool", "NEW has no result for 1 case: gone") in found.alarms


def test_compare_fails_when_results_vanish_or_arrive_broken(tmp_path):
    old = Simulation(1).add("test_a.py::one", "tool", 1).add("test_b.py::two", "tool", 1).write(tmp_path / "old")
    fewer = Simulation(2).add("test_a.py::one", "tool", 1)
    part = fewer.write(tmp_path / "part")
    broken = fewer.add("test_b.py", "tool", 1, status="failed", detail="ImportError").write(tmp_path / "broken")
    vanished, unimportable = invoke("compare", old, part), invoke("compare", old, broken, "--allow-missing")
    assert (vanished.exit_code, unimportable.exit_code) == (1, 1)
    assert "missing: suite, tool: NEW has no result for 1 case: test_b.py::two" in vanished.output
    assert "newly failing: suite, tool, test_b.py: new, and failed (ImportError)" in unimportable.output
    assert invoke("compare", old, part, "--allow-missing").exit_code == 0


def test_outcomes_are_compared_across_start_modes_and_times_are_not(tmp_path):
    old = Simulation(1).add("a", "tool", 1, verdict="clean").add("b", "tool", 1, verdict="clean")
    new = Simulation(2, start="shared").add("a", "tool", 9, verdict="clean").add("b", "tool", 9, verdict="findings")
    found = compare(Study(load(old.write(tmp_path / "old"))), Study(load(new.write(tmp_path / "new"))), 0.1)
    assert [(change.kind, change.subject) for change in found.changes] == [("newly flagged", "suite, tool, b")]


def test_a_claim_counts_a_case_once_by_its_newest_source_and_follows_a_config_across_starts(tmp_path):
    simulation = Simulation(noise=0, repeats=1)
    for source, cost in (("first", 9), ("second", 9), ("third", 3)):
        simulation.add("a", "baseline", 1, case_digest=source).add("a", "tool", cost, case_digest=source)
    simulation.add("b", "baseline", 1, start="shared").add("b", "tool", 3, start="shared")
    study = Study(load(simulation.write(tmp_path)))
    stated = {"says": "", "command": "", "suite": "suite", "config": "tool"}
    ratio = {"ratio": "overhead", "value": 3, "tolerance": 0.01}
    claims = [
        ratio | {"cases": 3},
        {"count": "ok", "value": 3, "cases": 3},
        ratio | {"cases": 2},
        ratio | {"case": "a"},
    ]
    verdicts = [judge(Claim(**stated, **claim), study).verdict for claim in claims]
    assert verdicts == ["not measured", "not measured", "reproduced", "reproduced"]


def test_compare_refuses_campaigns_with_nothing_in_common(tmp_path):
    with pytest.raises(InputError, match="no case in common"):
        invoke("compare", timed(tmp_path, 1), timed(tmp_path, 2, suite="other"))


@pytest.mark.parametrize(
    ("campaign", "verdict"),
    [
        ({}, "reproduced"),
        ({"cost": 2}, "not reproduced"),
        ({"cases": 3}, "not measured"),
        ({"device": "cpu"}, "not measured"),
        ({"shared": True}, "not measured"),
    ],
)
def test_verify_passes_only_a_whole_and_matching_measurement(tmp_path, campaign, verdict):
    (claims := tmp_path / "claims.toml").write_text(CLAIMS)
    timed(tmp_path, 1, **campaign)
    done = invoke("verify", tmp_path, "--claims", claims)
    assert done.output.startswith(f"cost: {verdict}\n")
    assert done.exit_code == (verdict != "reproduced")


def test_a_count_needs_answers_and_a_claim_with_no_value_shows_its_measurement(tmp_path):
    study = Study(load(faults_suite(Simulation(repeats=1), 4).write(tmp_path)))

    def judged(count, config, **stated):
        return judge(Claim(says="", command="", suite="faults", count=count, config=config, **stated), study)

    assert judged("caught", "compute-sanitizer", value=3, cases=4).verdict == "reproduced"
    assert judged("false_alarms", "triton-sanitizer", value=0, cases=4).verdict == "not reproduced"
    assert judged("false_alarms", "compute-sanitizer,allocator=on", value=0, cases=4).verdict == "not measured"
    unstated = judged("missed", "triton-sanitizer")
    assert (unstated.verdict, unstated.lines[0][:31]) == ("no stated value", "measured: value = 1, cases = 4 ")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLAIMS.replace("cases = 4", ""), "claims.cost: give cases"),
        (CLAIMS.replace("0.15", "15"), "such as 0.2 for 20%"),
        (CLAIMS.replace("tolerance", "tolerence"), "claims.cost.tolerence"),
        (CLAIMS.replace('ratio = "overhead"', 'score = "recall"'), "such as 0.8 for 80%"),
        ("", "states no claim"),
    ],
)
def test_a_faulty_claims_file_is_refused(tmp_path, text, message):
    (claims := tmp_path / "claims.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        invoke("verify", tmp_path, "--claims", claims)


def test_a_claim_that_lists_its_cases_needs_them_all_and_ignores_the_others(tmp_path):
    simulation = Simulation(noise=0)
    for case, cost in {"a": 3, "b": 3, "other": 50}.items():
        simulation.add(case, "baseline", 1).add(case, "tool", cost)
    study = Study(load(simulation.write(tmp_path)))
    stated = {"says": "", "command": "", "suite": "suite", "config": "tool", "value": 3, "tolerance": 0.01}
    verdicts = [judge(Claim(ratio="overhead", case=case, **stated), study).verdict for case in (["a", "b"], ["a", "c"])]
    assert verdicts == ["reproduced", "not measured"]
