"""The short tables that go in a paper, with their numbers already written out."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from ..costs import leading_cases, leading_entries
from ..frames import ALL_SUITES, in_order, with_totals
from ..glossary import clock
from ..headline import headline
from ..measures import MEASURES
from ..outcomes import UNSCORED
from ..ratios import across_suites, speedups, summarise
from ..series import UNKNOWN_MACHINE
from ..study import Study
from ..wording import (
    NO_RESULTS_MARK,
    NO_RESULTS_NOTE,
    REFEREE_MARK,
    REFEREE_NOTE,
    config_labels,
    number,
    times,
    with_interval,
)
from . import scores

_TITLES = {name: measure.title for name, measure in MEASURES.items()}
_DETECTION = {
    "bugs": "Bugs",
    "caught": "Caught",
    "twin_flagged": "Twin flagged",
    "twin_not_run": "Twin not run",
    "missed": "Missed",
    "inconclusive": "Inconclusive",
    "tool_errors": "Tool errors",
    "not_run": "Not run",
    "correct_kernels": "Correct kernels",
    "false_alarms": "False alarms",
}
_NATIVE = {
    "build_s": "Build (s)",
    "program_bytes": "Program (bytes)",
    "jit_s": "JIT (s)",
    "cache_bytes": "Cache (bytes)",
}


@dataclass(frozen=True)
class Summary:
    name: str
    title: str
    table: pd.DataFrame
    note: str


def summaries(study: Study) -> Iterator[Summary]:
    rows, glance = study.ratios.rows, headline(study)
    for name, title, table in (
        ("headline", "Each tool at a glance", glance.as_table()),
        ("costs", "The first table's costs, suite by suite", _ratios(study, _leading_costs(study))),
        *(
            (f"overhead-{name}", f"Tool overhead: {_TITLES[measure]}", _ratios(study, rows("tool", measure)))
            for name, measure in (("run-time", "run"), ("whole-process", "process"), ("kernel-only", "kernels"))
        ),
        ("versions", "Versions compared", _ratios(study, rows("version", "run", "process", "kernels"))),
        ("ablation", "Ablations", _ratios(study, rows("factor", "run", "process", "kernels"))),
        ("detection", "Bugs caught and false alarms", _detection(study)),
        ("scores", "Recall and false alarms, with 95% intervals", _table(*scores.overall(study), timed=False)),
        ("disputes", "Where sanitizers disagree on real suites", _table(*scores.disputes(study), timed=False)),
        ("speedup-end-to-end", "End-to-end speedup", _ratios(study, speedups(rows("jit", "run")))),
        ("speedup-kernels", "Kernel speedup", _ratios(study, speedups(rows("jit", "kernels")))),
        ("native", "Native programs: the median case", _native(study)),
        ("outcomes", "Cases by outcome", _outcomes(study)),
        ("startup", "Start-up cost, which run time leaves out", _startup(study)),
    ):
        if len(table):
            marked = "Config" in table and table["Config"].str.endswith(NO_RESULTS_MARK).any()
            notes = list(glance.notes) if name == "headline" else [NO_RESULTS_NOTE] if marked else []
            table["Machine"] = [study.view.names.get(machine, machine) for machine in table["Machine"]]
            if "Config" in table and table["Config"].str.endswith(REFEREE_MARK).any():
                notes.append(REFEREE_NOTE)
            # A paper has no room for a column that never changes.
            if table["Machine"].nunique() == 1 and (machine := table.pop("Machine").iloc[0]) != UNKNOWN_MACHINE:
                notes.insert(0, f"On {machine}.")
            yield Summary(name, title, table, " ".join(notes))


def _table(rows: pd.DataFrame, columns: dict[str, object], *, timed: bool = True) -> pd.DataFrame:
    names = {"Machine": rows.machine, "Suite": rows.suite_shown, "Config": config_labels(rows, timed=timed)}
    return pd.DataFrame(names | columns, rows.index).loc[in_order(rows).index]


def _leading_costs(study: Study) -> pd.DataFrame:
    cases = leading_cases(study, leading_entries(study))
    suites, overall = summarise(cases), across_suites(cases)
    return pd.concat([suites, overall[overall.entry.isin(suites.entry[suites.entry.duplicated()])]], ignore_index=True)


def _ratios(study: Study, rows: pd.DataFrame) -> pd.DataFrame:
    if not rows.cases.any():
        return pd.DataFrame()
    # Over all suites, the references may be several configs that have equal settings.
    references = rows.series_ref.map(study.names.shown).where(rows.suite != ALL_SUITES, rows.against)
    columns: dict[str, object] = {"Reference": references.where(rows.note == "", references + " (nearest)")}
    if rows.measure.nunique() > 1:
        columns["Measure"] = rows.measure.map(_TITLES)
    elif (rows.measure == "kernels").all():
        clocks = zip(rows.method.map(clock), rows.reference_method.map(clock), strict=True)
        columns["Timed by"] = [own if own == theirs else f"{own}, against {theirs}" for own, theirs in clocks]
    columns["Cases"] = rows.cases
    if "left_out" in rows:
        columns["Left out"] = rows.left_out
    columns |= {
        "Geometric mean [95%]": list(map(with_interval, rows.ratio, rows.low, rows.high, strict=True)),
        "Least": rows.least.map(times),
        "Greatest": rows.greatest.map(times),
        "Ratio of totals [95%]": list(
            map(with_interval, rows.ratio_of_totals, rows.totals_low, rows.totals_high, strict=True)
        ),
        "Total (s)": rows.total.map(number),
        "Reference (s)": rows.total_ref.map(number),
    }
    return _table(rows, columns)


def _detection(study: Study) -> pd.DataFrame:
    rows = with_totals(study.detection, list(_DETECTION))
    shown = [column for column in _DETECTION if column not in (*UNSCORED, "twin_flagged") or rows[column].any()]
    return _table(rows, {_DETECTION[column]: rows[column] for column in shown}, timed=False)


def _native(study: Study) -> pd.DataFrame:
    runs, metrics = study.runs, study.results.metrics
    native = [each.series for each in study.series if each.mode and not each.instrumented]
    runs = runs[runs.series.isin(native) & (runs.status == "ok")]
    sums = metrics[metrics.name.isin(_NATIVE)].groupby(["measurement", "name"], observed=True).value.sum(min_count=1)
    values = sums.reset_index().astype({"name": str}).merge(runs[["measurement", "series"]])
    medians = values.groupby(["series", "name"]).value.median().unstack()
    rows = study.named(medians.reset_index())
    return _table(rows, {head: rows[name].map(number) for name, head in _NATIVE.items() if name in rows})


def _outcomes(study: Study) -> pd.DataFrame:
    counts = study.outcomes.groupby(["series", "outcome"]).size().unstack(fill_value=0)
    rows = with_totals(study.named(counts.reset_index()), list(counts.columns))
    return _table(rows, {str(name).replace("_", " ").capitalize(): rows[name] for name in counts}, timed=False)


def _startup(study: Study) -> pd.DataFrame:
    rows = study.startup
    seconds = {"Imports and tool (s)": rows.startup_s.map(number), "Device context (s)": rows.init_s.map(number)}
    return _table(rows, {"Start": rows.start, **seconds})
