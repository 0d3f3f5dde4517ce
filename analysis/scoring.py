"""Scores each sanitizer on cases of known answer, and lets the referee settle disputes on all others."""

from collections.abc import Sequence
from pathlib import PurePath

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from .outcomes import CONCLUSIVE, UNSCORED
from .series import Series
from .statistics import CONFIDENCE

IN_STORAGE = "inside the storage"
# The bounds are those of a vector access, of a block of torch's allocator, and of the widest guard space of any tool.
_FURTHEST = {"up to 16 B": 16, "up to 512 B": 512, "up to 64 KiB": 64 << 10, "over 64 KiB": np.inf}
DISTANCES = (IN_STORAGE, *_FURTHEST)
_SCORES = ["series", "measure", "by", "group", "count", "cases", "parents", "value", "low", "high", "is_referee"]


def scores_of(cases: pd.DataFrame, findings: pd.DataFrame, apart: Sequence[str]) -> pd.DataFrame:
    """Return recall, false alarms, missing answers and right lines as shares of judged cases, grouped by `apart`."""
    # Outside a suite of mutants, a bug and its twin have a parent of their own.
    parents = cases.parent.where(cases.parent.notna(), cases.twin.where(cases.twin.notna(), cases.case_name))
    cases = cases.assign(all="all", parent=cases.suite + "/" + parents.astype(str))[~cases.answer.isin(UNSCORED)]
    # A config's tests may be one series and its scripts another, so the first of them stands for all.
    cases = cases.assign(leader=cases.groupby(list(apart)).series.transform("min"))
    bugs = cases[cases.bug].assign(kind=lambda bugs: bugs.planted, distance=_distances)
    placed = bugs[(bugs.answer == "caught") & bugs.places.notna()]
    questions = [
        *(("recall", by, bugs, bugs.answer == "caught") for by in ("all", "kind", "distance")),
        ("false_alarms", "all", cases[cases.answer.isin(["false_alarm", "passed"])], cases.answer == "false_alarm"),
        ("no_answer", "all", cases, cases.answer.isin(["inconclusive", "tool_error"])),
        ("right_line", "all", placed, _names_a_faulty_line(placed, findings)),
    ]
    rows = []
    for measure, by, asked, hits in questions:
        for (series, group), part in asked.groupby(["leader", by], observed=True):
            each = hits[part.index].groupby(part.parent).agg(["sum", "size"])
            count, bounds = int(each["sum"].sum()), share_interval(each["sum"], each["size"])
            numbers = count, len(part), len(each), count / len(part), *bounds
            rows.append((series, measure, by, group, *numbers, part.is_referee.any()))
    return pd.DataFrame(rows, columns=_SCORES).astype({"series": int})


def share_interval(hits: pd.Series, sizes: pd.Series) -> tuple[float, float]:
    """Return Clopper and Pearson's interval for the number of independent cases that these parents' cases are worth.

    That number comes from how much the parents differ. Half a parent of hits and half a parent of misses are added
    first, so that parents which all agree, as when a tool catches everything, count as one case each.
    """
    total, mean_size = sizes.sum(), sizes.mean()
    share = (hits.sum() + mean_size / 2) / (total + mean_size)
    spread = ((hits - share * sizes) ** 2).sum() + mean_size**2 * (share**2 + (1 - share) ** 2) / 2
    design_effect = max(spread / ((total + mean_size) * share * (1 - share)), 1)
    yes, no, tail = hits.sum() / design_effect, (total - hits.sum()) / design_effect, (1 - CONFIDENCE) / 2
    return float(betaincinv(yes, no + 1, tail)) if yes else 0.0, float(betaincinv(yes + 1, no, 1 - tail)) if no else 1.0


def disputes_of(outcomes: pd.DataFrame, series: Sequence[Series]) -> pd.DataFrame:
    """On cases of no known answer that one tool flags and another calls clean, give the referee's `ruling` on each."""
    case, referees = ["machine", "suite", "case"], [each.series for each in series if each.traits.referee]
    # A check for races or unset values answers another question than a check of addresses does.
    referees = [each for each in referees if not series[each].departures.keys() & series[each].levels_with("variant")]
    outcomes = outcomes[outcomes.series.isin([each.series for each in series if each.checks_addresses])]
    answered = outcomes[outcomes.planted.isna() & outcomes.outcome.isin(CONCLUSIVE)]
    answered = answered.assign(flagged=answered.outcome == "findings")
    by_referee = outcomes[outcomes.series.isin(referees)]
    sides = answered[~answered.tool.isin(by_referee.tool)].merge(by_referee[["machine", "suite"]].drop_duplicates())
    groups = sides.groupby(case)
    sides = sides[(groups.flagged.transform("nunique") > 1) & (groups.tool.transform("nunique") > 1)]
    # A referee that ran under several configs decides only where they all agree.
    decided = answered[answered.series.isin(referees)].drop_duplicates([*case, "flagged"])
    decided = decided.drop_duplicates(case, keep=False)[[*case, "flagged"]]
    sides = sides.merge(decided, "left", case, suffixes=("", "_by_referee"))
    rulings = {(True, True): "upheld", (False, False): "upheld", (True, False): "false_alarm", (False, True): "missed"}
    pairs = zip(sides.flagged, sides.flagged_by_referee, strict=True)
    referee = ", ".join(sorted(by_referee.tool.unique()))
    return sides[["series", "case", "outcome"]].assign(
        ruling=[rulings.get(pair, "unsettled") for pair in pairs], referee=referee
    )


def _distances(bugs: pd.DataFrame) -> pd.Categorical:
    """A bug that was not labelled by running it has no distance."""
    bands = pd.cut(bugs.bytes_outside.astype(float).abs(), [0, *_FURTHEST.values()], labels=list(_FURTHEST))
    return pd.Categorical(bands.astype(object).mask(bugs.in_storage.eq(True), IN_STORAGE), DISTANCES)


def _names_a_faulty_line(bugs: pd.DataFrame, findings: pd.DataFrame) -> pd.Series:
    """Some tools give a file's name without its folder, so only the names are compared."""
    located = findings.dropna(subset=["file", "line"])
    names = [PurePath(file).name for file in located.file]
    named = set(zip(located.series, located.case, names, located.line, strict=True))
    right = [
        any((series, case, PurePath(file).name, line) in named for file, line in places)
        for series, case, places in zip(bugs.series, bugs.case, bugs.places, strict=True)
    ]
    return pd.Series(right, bugs.index, bool)
