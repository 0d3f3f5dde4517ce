"""Picks the config that stands for each tool, and gives it one cost that can be set beside the other tools'."""

import pandas as pd

from kerneltrials.harness.results.declarations import BASELINE

from .frames import preferring
from .naming import STACK
from .ratios import across_suites
from .series import release_of
from .study import Study
from .wording import config_labels

_QUESTIONS = ("tool", "jit", "version")  # A config's cost answers the first of these that it has a ratio for.


def leading_entries(study: Study) -> pd.DataFrame:
    """Return a series of each tool's config that is nearest to its defaults, for each machine and version."""
    sizes = study.outcomes.groupby("entry").size()
    rows = [
        {
            "series": each.series,
            "version": repr(
                (each.version, release_of(each.declared), [each.declared.versions.get(name) for name in STACK])
            ),
            "asked_for": each.name if each.name in study.view.configs else "",
            "instrumented": each.instrumented,
            "departures": len(each.departures),
            "factors": len(each.levels_with("ablation")),
            "cases": -sizes[each.entry],
        }
        for each in study.shown
    ]
    entries = study.named(pd.DataFrame(rows)).sort_values("position").drop_duplicates("entry")
    entries["label"] = config_labels(entries.assign(suite=""))
    entries = entries.sort_values(["instrumented", "departures", "factors", "cases"], kind="stable")
    entries = entries.drop_duplicates(["machine", "title", "version", "asked_for"])
    entries["first"] = entries.groupby("machine").position.transform("min")
    return entries.sort_values(["first", "config_position"])


def leading_costs(study: Study, entries: pd.DataFrame) -> pd.DataFrame:
    """Return each entry's ratio over all of its suites. An entry that the user made the reference has the ratio 1."""
    cases = leading_cases(study, entries)
    costs = across_suites(cases).assign(is_reference=False)
    used = study.names.entry[cases.series_ref[cases.question == "tool"].unique()]
    chosen = entries[entries.entry.isin(used) & ~entries.entry.isin(costs.entry)]
    chosen = chosen[chosen.tool != BASELINE]
    ones = chosen[["entry", "machine"]].assign(ratio=1.0, is_reference=True)
    return pd.concat([costs, ones], ignore_index=True) if len(ones) else costs


def leading_cases(study: Study, entries: pd.DataFrame) -> pd.DataFrame:
    cases = study.ratios.cases
    cases = cases[cases.entry.isin(entries.entry) & cases.question.isin(_QUESTIONS)]
    # The old runner's results have no run time, only that of the whole process.
    cases = cases[cases.measure.isin(["run", "process"])]
    cases = preferring(cases.measure == "run", cases, "entry")
    rank = cases.question.map(_QUESTIONS.index)
    cases = cases[rank == rank.groupby(cases.entry).transform("min")]
    cases = cases[cases.against == cases.groupby("entry").against.transform("first")]
    cases = cases.merge(study.outcomes[["series", "case", "planted", "has_bug", "sanitizer", "idle"]])
    cases = cases[~cases.has_bug]
    cases = preferring(~cases.idle, cases, "entry")  # Tests that launch no kernel would make any tool look cheap.
    cases = preferring(cases.planted.isna(), cases, "entry")

    # A tool that was timed only on planted suites has no case in common with the others, and must not undo theirs.
    rivals = cases[cases.sanitizer]
    tools = rivals.groupby(["machine", "mode", rivals.planted.isna()]).entry.transform("nunique")
    by_all = rivals.groupby(["machine", "mode", "suite", "case"]).entry.transform("nunique") == tools
    rivals = preferring(by_all, rivals, "entry")
    kept = cases[~cases.sanitizer | cases.index.isin(rivals.index)]
    return kept.drop(columns=["planted", "has_bug", "sanitizer", "idle"])
