"""The page's long tables, which its script sorts, filters and shows a screen at a time."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd

from .measures import MEASURES, alone
from .outcomes import answers_of, trial_outcomes
from .study import Study
from .wording import listed

_TITLES = {name: measure.title for name, measure in MEASURES.items()}
_PLACE = ["machine", "suite", "case", "tool", "config"]
_FILTERS = ("machine", "suite", "tool", "config", "outcome", "answer", "kind")


def config_names(study: Study) -> pd.Series:
    """Name each series by its config, so that on one machine a name stands for exactly one entry."""
    names = pd.Series([each.name for each in study.series])
    for part in (study.names.shown, study.names.start, study.names.entry.astype(str)):
        entries = study.names.entry.groupby([study.names.machine, names]).transform("nunique")
        parts = part.groupby([study.names.machine, names]).transform("nunique")
        whole = part.groupby(study.names.entry).transform(listed)
        names = names.mask((entries > 1) & (parts > 1), names + " (" + whole + ")")
    return names


def lists_of(study: Study, out: Path) -> dict[str, list[dict[str, Any]]]:
    logs, configs = _log_links(study, out), config_names(study)

    def table(rows: pd.DataFrame, *columns: str) -> list[dict[str, Any]]:
        rows = rows.assign(config=rows.series.map(configs))
        rows = rows.assign(log=rows.measurement.map(logs)) if "log" in columns else rows
        place = _PLACE if study.names.machine.nunique() > 1 else _PLACE[1:]
        return _columns(rows.sort_values("position", kind="stable")[[*place, *columns]])

    outcomes = study.outcomes.assign(answer=answers_of(study.outcomes, study.judged))
    is_error = study.findings.series.isin(outcomes.series[outcomes.sanitizer])
    findings = (
        _findings(study.findings).merge(outcomes[["series", "case", "answer"]], how="left").set_axis(is_error.index)
    )
    unstable = study.unstable.assign(measure=study.unstable.measure.map(_TITLES), position=0)
    unstable = unstable.assign(seconds=unstable.value, samples=unstable.n, **{"spread (%)": unstable.spread * 100})
    of_a_finding = ("kind", "kernel", "where", "source", "message", "log")
    return {
        "findings": table(findings[is_error], "answer", *of_a_finding),
        "hints": table(findings[~is_error], *of_a_finding),
        "cases": table(outcomes, "outcome", "answer", "planted", "detail", "log"),
        "trials": table(_trials(study), "repeat", "start", "status", "outcome", "run_s", "wall_s", "detail", "log"),
        "left-out": table(_left_out(study), "against", "measures", "reason", "cause"),
        "unstable": table(unstable, "measure", "seconds", "samples", "spread (%)"),
    }


def _findings(findings: pd.DataFrame) -> pd.DataFrame:
    def message(finding: Any) -> str:
        parts = [
            form.format(value)
            for form, value in (
                ("{}", finding.message),
                ("argument {}", finding.argument),
                ("shape {}", finding.shape),
                ("program {}", finding.program),
                ("{:,} bytes outside", finding.bytes_outside),
            )
            if pd.notna(value)
        ]
        return "; ".join([*parts, "intermittent: a rerun did not show it"] if finding.intermittent else parts)

    lines = (":" + findings.line.astype("string")).fillna("")
    return findings.assign(where=findings.file.fillna("") + lines, message=list(map(message, findings.itertuples())))


def _trials(study: Study) -> pd.DataFrame:
    runs = study.runs.sort_values(["case", "repeat"], kind="stable")
    notes = runs.detail.fillna("") + (" Expected: " + runs.expected).fillna("")
    notes = notes.mask(~alone(runs), notes + " Shared its device.")
    notes = notes.mask(runs.intermittent.fillna(False), notes + " A rerun did not show its finding.")
    return study.named(runs).assign(detail=notes.str.strip(), outcome=trial_outcomes(runs))


def _left_out(study: Study) -> pd.DataFrame:
    """A case that is left out of several ratios for one reason is listed once."""
    inexact = study.ratios.suites[study.ratios.suites.note != ""]
    rows = pd.concat([study.ratios.left_out, inexact.assign(case="(none)", reason=inexact.note)], ignore_index=True)
    rows = rows.assign(measure=rows.measure.map(_TITLES), cause=rows.cause.fillna(""))
    grouped = rows.groupby(["series", "case", "reason", "cause"])
    return study.named(grouped.agg(measures=("measure", listed), against=("against", listed)).reset_index())


def _log_links(study: Study, out: Path) -> pd.Series:
    """Return the link to each measurement's log, from the report's folder."""
    folders = {campaign.name: str(campaign.path.resolve()) for campaign in study.results.campaigns}
    ways = {name: os.path.relpath(folder, out.resolve()) for name, folder in folders.items()}
    links = [
        quote(f"{ways[name]}/{log}") if log and os.path.isfile(f"{folders[name]}/{log}") else None  # noqa: PTH113
        for name, log in zip(study.runs.campaign, study.runs.log.fillna(""), strict=True)
    ]
    return pd.Series(links, study.runs.measurement)


def _columns(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Give each column as its distinct values, in order, and an index into them for each row, with -1 for null."""
    columns = []
    for name, column in table.items():
        if column.dtype == float:
            column = column.map(lambda value: float(f"{value:.4g}"))
        codes, values = pd.factorize(column, sort=True)
        columns.append({"name": name, "values": values.tolist(), "codes": codes.tolist(), "filter": name in _FILTERS})
    return columns
