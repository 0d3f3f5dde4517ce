"""Scores of synthetic campaigns whose answers are known. No number here was measured."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from simulation import Simulation
from support import REPOSITORY

from kerneltrials.analysis import Study, View, load
from kerneltrials.analysis.claims import Claim, judge
from kerneltrials.analysis.figures import cost_against_bugs, detection, recall, times
from kerneltrials.analysis.headline import headline
from kerneltrials.analysis.scoring import share_interval
from kerneltrials.analysis.tables.macros import as_macros
from kerneltrials.analysis.tables.summaries import summaries

FLAGS = {"verdict": "findings"}
# Each mutant has its parent, its kind, its bytes outside, and what the tool "other" makes of it.
MUTANTS = {
    "a::1": ("a", "dropped mask", 4, FLAGS | {"findings": [{"kind": "read", "file": "k.py", "line": 8}]}),
    "a::2": ("a", "dropped mask", -16, FLAGS | {"findings": [{"kind": "read", "file": "other.py", "line": 7}]}),
    "a::3": ("a", "wrong stride", 17, {"verdict": "clean"}),
    "a::4": ("a", "wrong stride", 1 << 20, {"verdict": "inconclusive", "status": "timeout"}),
    "a::5": ("a", "wrong stride", 8, {"verdict": "inconclusive", "status": "skipped"}),
    "a::6": ("a", "none", None, FLAGS),
    "b::1": ("b", "dropped mask", 12, FLAGS),
    "a": ("a", "none", None, {"verdict": "clean"}),
    "b": ("b", "none", None, FLAGS),
}


def simulation_with_a_referee(**everywhere):
    simulation = Simulation(noise=0, repeats=1, **everywhere)
    for tool in ("referee", "other", "third"):
        simulation.declare(tool, {}, detects=("out-of-bounds",), referee=tool == "referee")
    return simulation


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    simulation = simulation_with_a_referee()
    for case, (parent, kind, distance, answer) in MUTANTS.items():
        labels = {"parent": parent, "referee": "referee"}
        if distance:
            places = [["src/k.py", 7], ["src/k.py", 8]]
            labels |= {"twin": parent, "places": places, "bytes_outside": distance, "in_storage": case == "b::1"}
        known = {"levels": {}, "planted": kind, "labels": json.dumps(labels)}
        simulation.add(case, "other", 1, **known, **answer)
        simulation.add(case, "referee", 1, **known, verdict="findings" if distance else "clean")
    return Study(load(simulation.write(tmp_path_factory.mktemp("mutants"))))


@pytest.mark.parametrize(
    ("stated", "verdict"),
    [
        ({"score": "recall", "value": 0.45, "tolerance": 0.06, "cases": 5}, "reproduced"),
        ({"score": "recall", "value": 0.45, "tolerance": 0.04, "cases": 5}, "not reproduced"),
        ({"score": "recall", "value": 0.4, "cases": 6}, "not measured"),
        ({"score": "no_answer", "value": 0.125, "cases": 8}, "reproduced"),
        ({"score": "right_line", "value": 0.5, "cases": 2, "config": "absent"}, "not measured"),
    ],
)
def test_a_claim_about_a_score_allows_an_absolute_distance(study, stated, verdict):
    [suite] = study.scores.suite.unique()
    assert (
        judge(Claim(**{"says": "", "command": "", "suite": suite, "config": "other"} | stated), study).verdict
        == verdict
    )


def test_every_score_counts_the_right_cases(study):
    scores = study.scores[study.scores.tool == "other"]
    assert {(row.measure, row.group): (row["count"], row.cases, row.parents) for _, row in scores.iterrows()} == {
        ("recall", "all"): (2, 5, 2),  # b::1 is flagged, but so is its twin. a::5 did not run.
        ("recall", "dropped mask"): (2, 3, 2),
        ("recall", "wrong stride"): (0, 2, 1),
        ("recall", "inside the storage"): (0, 1, 1),
        ("recall", "up to 16 B"): (2, 2, 1),
        ("recall", "up to 512 B"): (0, 1, 1),
        ("recall", "over 64 KiB"): (0, 1, 1),
        ("false_alarms", "all"): (2, 3, 2),
        ("no_answer", "all"): (1, 8, 2),
        ("right_line", "all"): (1, 2, 1),
    }


def test_the_referee_is_named_wherever_it_is_scored(study):
    tables = {each.name: each for each in summaries(study)}
    for name in ("detection", "scores"):
        assert list(tables[name].table["Config"]) == ["other", "referee (referee)"]
        assert "The referee labelled the mutants" in tables[name].note
    assert list(tables["detection"].table["Twin flagged"]) == [1, 0]
    assert list(tables["headline"].table["Bugs caught"]) == ["2 of 5", "6 of 6"]
    assert as_macros(study).count(b"The referee labelled the mutants") == 1
    [figure] = recall.figures(study)
    assert "The referee labelled the mutants" in figure.caption
    assert "referee (referee)" in [text.get_text() for text in figure.pages[0](7).legends[0].texts]


def test_every_table_and_figure_scores_the_same_cases(tmp_path):
    simulation = simulation_with_a_referee()
    simulation.session["configs"]["second/referee"] = simulation.session["configs"]["suite/referee"]
    clean, silent = {"verdict": "clean"}, {"verdict": "inconclusive"}
    cases = {
        ("suite", "caught", "overrun"): FLAGS,
        ("suite", "skipped", "overrun"): silent | {"status": "skipped"},
        ("suite", "alarm", "none"): FLAGS,
        ("suite", "unanswered", "none"): silent,
        ("second", "missed", "overrun"): clean,
        ("second", "passed", "none"): clean,
    }
    for (suite, case, planted), answer in cases.items():
        simulation.add(case, "baseline", 1, levels={}, suite=suite, planted=planted)
        simulation.add(case, "referee", 2, levels={}, suite=suite, planted=planted, **answer)
    study = Study(load(simulation.write(tmp_path)))
    tables = {each.name: each for each in summaries(study)}
    assert tables["headline"].table[["Bugs caught", "False alarms"]].to_numpy().tolist() == [["1 of 2", "1 of 2"]]
    overall = tables["scores"].table.set_index("Suite").loc["All suites"]
    assert list(overall[["Recall", "False alarms"]]) == ["1 of 2: 50% [1, 99]"] * 2
    [figure] = cost_against_bugs.figures(study)
    assert list(figure.numbers.loc[0, ["caught", "bugs", "false_alarms", "answered_correct"]]) == [1, 2, 1, 2]
    assert "mutants" not in tables["headline"].note + figure.caption  # There are none here.


def test_a_tool_timed_only_on_planted_suites_leaves_the_others_on_equal_work(tmp_path):
    simulation = Simulation(noise=0, repeats=1)
    for case, seconds, status in (("short", 2, "ok"), ("long", 50, "timeout")):
        simulation.add(case, "baseline", 1).add(case, "one", seconds, verdict="clean")
        simulation.add(case, "two", 3, verdict="clean", status=status)
    planted = {"suite": "faults", "planted": "none"}
    simulation.add("a", "baseline", 1, **planted).add("a", "free", 1, verdict="clean", **planted)
    results = load(simulation.write(tmp_path))
    costs = headline(Study(results)).as_table()
    assert {tool: cost[:4] for tool, cost in zip(costs.Tool, costs.Cost, strict=True)} == {
        "free": "1.00",
        "one": "2.00",
        "two": "3.00",
    }
    assert "  two: 1.50\N{MULTIPLICATION SIGN} the run time of one, on 1 case" in list(
        headline(Study(results, View("one"))).as_lines()
    )


@pytest.mark.parametrize(("launches", "cost"), [(1, "4.00 on 1 case"), (0, "2.00 on 2 cases")])
def test_a_test_that_launches_no_kernel_does_not_lower_a_tools_cost(tmp_path, launches, cost):
    simulation = Simulation(noise=0)
    for case, seconds, count in (("idle", 1, 0), ("other", 4, launches)):
        simulation.add(case, "baseline", 1, launches=count)
        simulation.add(case, "one", seconds, launches=count, verdict="clean" if count else "inconclusive")
    [shown] = headline(Study(load(simulation.write(tmp_path)))).as_table().Cost
    assert shown.replace("\N{MULTIPLICATION SIGN} the run time of the baseline,", "") == cost


def test_a_tool_that_finished_no_case_keeps_its_row_among_the_absolute_times(tmp_path):
    simulation = Simulation(noise=0).add("a", "baseline", 1).add("a", "broken", 1, status="failed")
    [figure] = times.figures(Study(load(simulation.write(tmp_path))))
    assert figure.numbers.set_index("config").cases.to_dict() == {"baseline": 1, "broken": 0}


def test_a_bug_whose_twin_did_not_run_is_scored_nowhere(tmp_path):
    simulation = simulation_with_a_referee()
    bugs = {"a::1": "findings", "a::2": "clean", "b::1": "findings", "b::2": "findings", "c::1": "clean"}
    for case, verdict in bugs.items():
        labels = json.dumps({"parent": case[0], "twin": case[0]})
        simulation.add(case, "other", 1, levels={}, planted="dropped mask", labels=labels, verdict=verdict)
    simulation.add("a", "other", 1, levels={}, planted="none", verdict="clean")
    simulation.add("b", "other", 1, levels={}, planted="none", verdict="inconclusive", status="skipped")
    study = Study(load(simulation.write(tmp_path)))
    [share] = study.scores.query("measure == 'recall' and by == 'all'").itertuples()
    assert (share.count, share.cases) == (1, 2)
    assert list(study.detection.loc[0, ["bugs", "caught", "missed", "twin_not_run"]]) == [5, 1, 1, 3]
    assert "bugs caught 1 of 2" in "".join(headline(study).as_lines())
    assert b"OtherBugs}{2}" in as_macros(study)
    assert list(detection.figures(study))


@pytest.mark.parametrize("view", [View(), View(configs=("other",))])
def test_no_tool_is_charged_with_a_bug_whose_twin_fails_without_any_tool(tmp_path, view):
    simulation = simulation_with_a_referee()
    # The first pair runs, the second is broken on this machine, and the third fails only under the tool.
    for twin, plain, checked in (("a", "ok", "ok"), ("b", "failed", "failed"), ("c", "ok", "failed")):
        labels = json.dumps({"twin": twin})
        for case, known, verdict in (
            (twin, {"planted": "none"}, "clean"),
            (f"{twin}1", {"planted": "x", "labels": labels}, "findings"),
        ):
            simulation.add(case, "baseline", 1, status=plain, **known)
            verdict = verdict if checked == "ok" else "inconclusive"
            simulation.add(case, "other", 1, levels={}, status=checked, verdict=verdict, **known)
    study = Study(load(simulation.write(tmp_path)), view)
    [share] = study.scores.query("measure == 'recall' and by == 'all'").itertuples()
    assert (share.count, share.cases) == (1, 2)
    assert "bugs caught 1 of 2" in "".join(headline(study).as_lines())
    assert b"OtherBugs}{2}" in as_macros(study)


@pytest.mark.parametrize("view", [View(), View(configs=("other",))])
def test_a_tool_that_loses_a_cases_launches_owes_an_answer(tmp_path, view):
    simulation = simulation_with_a_referee()
    for case, launches in (("launches", 1), ("launches nothing", 0)):
        simulation.add(case, "baseline", 1, launches=launches)
        simulation.add(case, "other", 1, levels={}, launches=0, verdict="inconclusive")
    assert "no answer 1 of 1" in "".join(headline(Study(load(simulation.write(tmp_path)), view)).as_lines())


def test_the_twins_of_format_1_count():
    study = Study(load(REPOSITORY / "tests/analysis/fixtures/second-h100"))
    counts = study.detection.set_index("config")
    assert list(counts.loc["triton-sanitizer", ["caught", "twin_flagged"]]) == [10, 1]


def test_the_referee_settles_only_what_two_other_tools_dispute(tmp_path):
    simulation = simulation_with_a_referee()
    answers = {
        "real bug": ("findings", "findings", "clean"),
        "false alarm": ("clean", "findings", "clean"),
        "unsettled": ("inconclusive", "clean", "findings"),
        "agreed": ("clean", "findings", "findings"),
        "one answer": ("clean", "findings", "tool_error"),
    }
    for case, verdicts in answers.items():
        for tool, verdict in zip(("referee", "other", "third"), verdicts, strict=True):
            simulation.add(case, tool, 1, levels={}, verdict=verdict)
    study = Study(load(simulation.write(tmp_path)))
    assert {(row.case, row.tool): row.ruling for row in study.disputes.itertuples()} == {
        ("real bug", "other"): "upheld",
        ("real bug", "third"): "missed",
        ("false alarm", "other"): "false_alarm",
        ("false alarm", "third"): "upheld",
        ("unsettled", "other"): "unsettled",
        ("unsettled", "third"): "unsettled",
    }
    table = next(each.table for each in summaries(study) if each.name == "disputes")
    assert table.drop(columns="Suite").to_numpy().tolist() == [
        ["other", "referee", 3, 1, 1, 0, 1],
        ["third", "referee", 3, 1, 0, 1, 1],
    ]


@pytest.mark.parametrize("caught", [0, 13, 15])
def test_bugs_with_parents_of_their_own_get_the_exact_binomial_interval(caught):
    hits = pd.Series([1] * caught + [0] * (15 - caught))
    assert share_interval(hits, hits * 0 + 1) == pytest.approx(tuple(binomtest(caught, 15).proportion_ci()))
    # Ten mutants that always fare alike are worth one.
    assert share_interval(hits * 10, hits * 0 + 10) == pytest.approx(tuple(binomtest(caught, 15).proportion_ci()))


@pytest.mark.parametrize(("share", "likeness"), [(0.5, 0.9), (0.5, 0.1), (0.95, 0.5)])
def test_intervals_cover_the_true_share_however_alike_the_mutants_of_a_parent_are(share, likeness):
    random, covered, spread = np.random.default_rng(0), 0, 1 / likeness - 1
    for _ in range(300):
        sizes = random.integers(1, 25, 40)
        hits = random.binomial(sizes, random.beta(share * spread, (1 - share) * spread, 40))
        low, high = share_interval(hits, sizes)
        covered += low <= share <= high
    assert covered >= 0.93 * 300
