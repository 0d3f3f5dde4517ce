"""What became of each case, what the sanitizers caught, and where they agree."""

import json
from itertools import combinations

import pandas as pd

# Of a case's repeats, the one that comes first here speaks for all, so that "clean" means clean every time.
OUTCOMES = (
    "findings",
    "tool_error",
    "timeout",
    "inconclusive",
    "crashed",
    "failed",
    "unavailable",
    "skipped",
    "clean",
    "ok",
)
NOT_RUN = ("unavailable", "skipped")
CONCLUSIVE = ("findings", "clean")
CORRECT = "none"  # in the planted column
ANSWERS = {
    "caught": "caught",
    "twin_flagged": "flagged with its twin",
    "twin_not_run": "its twin did not run",
    "missed": "missed",
    "false_alarm": "false alarm",
    "passed": "rightly clean",
    "findings": "flagged",
    "clean": "clean",
    "none": "no answer",
}
UNSCORED = ("not_run", "twin_not_run")
_LABELS = ["parent", "twin", "places", "bytes_outside", "in_storage", "referee"]


def trial_outcomes(runs: pd.DataFrame) -> pd.Series:
    """A trial's outcome is its verdict, unless its status says more."""
    telling = runs.status.isin([*NOT_RUN, "timeout"]) & (runs.verdict != "findings")
    return runs.verdict.where(runs.verdict.notna() & ~telling, runs.status)


def outcomes_of(runs: pd.DataFrame) -> pd.DataFrame:
    """Return one row for each series and case, taken from the trial that speaks for it."""
    outcome = trial_outcomes(runs)
    ranked = runs.assign(outcome=outcome, order=outcome.map({name: rank for rank, name in enumerate(OUTCOMES)}))
    grouped = ranked.groupby(["series", "case"])
    ranked["varies"] = grouped.order.transform("nunique") > 1
    ranked["ran_to_end"] = (runs.status == "ok").groupby([runs.series, runs.case]).transform("all")
    idle = (runs.status == "ok") & (runs.launches == 0).fillna(False) & (outcome.isin(["ok", "inconclusive"]))
    ranked["idle"] = idle.groupby([runs.series, runs.case]).transform("all")
    ranked["sanitizer"] = runs.series.isin(runs.series[runs.verdict.notna()])
    ranked["varies"] |= runs.intermittent.fillna(False).groupby([runs.series, runs.case]).transform("any").astype(bool)
    ranked["has_bug"] = runs.planted.notna() & (runs.planted != CORRECT)
    chosen = ranked.sort_values(["series", "case", "order"], kind="stable").drop_duplicates(["series", "case"])
    columns = ["outcome", "varies", "ran_to_end", "sanitizer", "planted", "has_bug", "expected", "detail", "run_s"]
    columns += ["idle", "measurement", "case_name", "labels"]
    return chosen[["series", "case", *columns]].reset_index(drop=True)


def with_traits_of_cases(outcomes: pd.DataFrame) -> pd.DataFrame:
    """Mark what only all configs together can show.

    A case is `broken` if it fails with no sanitizer and passes under no config, as when its Triton is too new for it.
    It is `idle` if it launches no kernel under any config.
    """
    places = [outcomes.machine, outcomes.suite, outcomes.case]
    fails_unchecked = (~outcomes.sanitizer & (outcomes.outcome == "failed")).groupby(places).transform("any")
    broken = fails_unchecked & ~outcomes.ran_to_end.groupby(places).transform("any")
    return outcomes.assign(broken=broken, idle=outcomes.idle.groupby(places).transform("all"))


def judged(outcomes: pd.DataFrame) -> pd.DataFrame:
    """Return the sanitizers' outcomes on cases of known answer, with an `answer` that says whether they were right."""
    known = outcomes[outcomes.sanitizer & outcomes.planted.notna()]
    labels: list[object] = [json.loads(text) if isinstance(text, str) else {} for text in known.labels]
    known = known.join(pd.DataFrame(labels, known.index, _LABELS, dtype=object))
    bug = known.planted != CORRECT
    answer = known.outcome.where(known.outcome == "tool_error", "inconclusive")
    answer = answer.mask(known.outcome == "findings", bug.map({True: "caught", False: "false_alarm"}))
    answer = answer.mask(known.outcome == "clean", bug.map({True: "missed", False: "passed"}))
    # A bug may well end its case, but a correct kernel that cannot run here says nothing about any tool.
    answer = answer.mask(known.outcome.isin(NOT_RUN) | (known.broken & ~bug), "not_run")

    def twin_among(cases: pd.Series) -> pd.Series:
        names = set(known.loc[cases, ["entry", "suite", "case_name"]].itertuples(index=False))
        twins = zip(known.entry, known.suite, known.twin, strict=True)
        return pd.Series([twin in names for twin in twins], known.index, bool)

    # A tool that flags the correct twin too has not told the bug from its absence.
    answer = answer.mask((answer == "caught") & twin_among(answer == "false_alarm"), "twin_flagged")
    # Without its twin a bug cannot count as caught. It is left out even if missed, so that recall stays unbiased.
    ran = answer != "not_run"
    answer = answer.mask(ran & known.twin.notna() & ~twin_among(ran), "twin_not_run")
    return known.assign(bug=bug, answer=answer, is_referee=known.referee == known.tool)


def answers_of(outcomes: pd.DataFrame, known: pd.DataFrame) -> pd.Series:
    """Say in a reader's words what each sanitizer made of each case. Other tools and skipped cases have null.

    So has a case of unknown truth that launches no kernel under any config, as it asks nothing of a tool.
    """
    answers = outcomes.outcome.copy()
    answers[known.index] = known.answer
    asked = outcomes.sanitizer & (outcomes.outcome != "skipped") & ~(outcomes.idle & outcomes.planted.isna())
    return answers.map(ANSWERS).fillna(ANSWERS["none"]).where(asked)


def scored_bugs(outcomes: pd.DataFrame, known: pd.DataFrame) -> pd.Series:
    """Say of each outcome whether it counts towards recall."""
    return (known.bug & ~known.answer.isin(UNSCORED)).reindex(outcomes.index, fill_value=False)


def detection_of(cases: pd.DataFrame) -> pd.DataFrame:
    """Counts of judged cases, by series. A bug is missed only where the tool said "clean"."""
    counts = {
        "bugs": cases.bug,
        "caught": cases.answer == "caught",
        "caught_only_sometimes": (cases.answer == "caught") & cases.varies,
        "twin_flagged": cases.answer == "twin_flagged",
        "twin_not_run": cases.answer == "twin_not_run",
        "missed": cases.answer == "missed",
        "inconclusive": cases.bug & (cases.answer == "inconclusive"),
        "tool_errors": cases.bug & (cases.answer == "tool_error"),
        "not_run": cases.bug & (cases.answer == "not_run"),
        "correct_kernels": ~cases.bug,
        "false_alarms": cases.answer == "false_alarm",
        "passed": cases.answer == "passed",
    }
    totals = pd.DataFrame(counts).groupby(cases.series).sum()
    return totals.assign(is_referee=cases.is_referee.groupby(cases.series).any()).reset_index()


def agreement_of(outcomes: pd.DataFrame) -> pd.DataFrame:
    """Case by case, each pair of different sanitizers on a real suite, each in the config that flags most."""
    real = outcomes[outcomes.sanitizer & outcomes.planted.isna()]
    scores = real.assign(answers=real.outcome.isin(CONCLUSIVE), flags=real.outcome == "findings")
    scores = scores.groupby(["machine", "suite", "tool", "entry"])[["flags", "answers"]].sum().reset_index()
    best = scores.sort_values(["flags", "answers"], ascending=False, kind="stable")
    best = best.drop_duplicates(["machine", "suite", "tool"]).sort_values("tool", kind="stable")
    sides = real[["entry", "machine", "suite", "suite_shown", "on_machine", "case", "config", "shown", "outcome"]]
    parts = []
    for (_, suite), group in best.groupby(["machine", "suite"]):
        for pair in combinations(group.entry, 2):
            first, second = (sides[(sides.entry == entry) & (sides.suite == suite)] for entry in pair)
            same = ["machine", "suite", "suite_shown", "on_machine", "case"]
            parts.append(first.merge(second, on=same, suffixes=("_first", "_second")))
    if not parts:
        return pd.DataFrame()
    cases: pd.DataFrame = pd.concat(parts, ignore_index=True)
    names = {
        ("findings", "findings"): "both_flag",
        ("findings", "clean"): "only_first",
        ("clean", "findings"): "only_second",
        ("clean", "clean"): "both_clean",
    }
    pairs = zip(cases.outcome_first, cases.outcome_second, strict=True)
    return cases.assign(agreement=[names.get(pair, "no_answer") for pair in pairs])
