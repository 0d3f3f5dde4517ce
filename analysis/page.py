"""index.html: one file that needs no other, though it links to the figures' files and the logs."""

import base64
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
import pandas as pd

from .figures.figure import Figure
from .headline import cautions, headline
from .measures import MEASURES, alone
from .study import UNSTABLE_SPREAD, Study
from .tables.formats import numeric_columns
from .tables.summaries import Summary
from .wording import NO_RESULTS_NOTE, config_labels, counted

_TITLES = {name: measure.title for name, measure in MEASURES.items()}


def as_page(study: Study, figures: list[Figure], tables: list[Summary], files: Mapping[str, bytes], out: Path) -> bytes:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters |= {
        "embedded": lambda name: base64.b64encode(files[name]).decode(),
        "numeric_columns": numeric_columns,
        "counted": counted,
        "readable": lambda value: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False),
    }
    page = environment.get_template("index.html").render(
        study=study,
        cases=len(study.runs.groupby(["suite", "case"])),
        headline=headline(study),
        cautions=list(cautions(study)),
        figures=figures,
        tables=tables,
        files=[name for name in files if name.startswith("tables/") or name == "junit.xml"],
        lists={name: _columns(table) for name, table in _lists(study, out).items()},
        unstable_percent=round(UNSTABLE_SPREAD * 100),
        no_results_note=NO_RESULTS_NOTE * (not study.names.computes_results.all()),
    )
    return page.encode(errors="backslashreplace")


def _lists(study: Study, out: Path) -> dict[str, pd.DataFrame]:
    """The long tables, which the page's script sorts, filters and shows a screen at a time."""
    unstable, left_out = study.unstable, study.ratios.left_out
    is_advice = ~study.findings.series.isin(study.outcomes.series[study.outcomes.sanitizer])
    findings = study.findings.loc[is_advice.sort_values(kind="stable").index]  # errors first
    runs = study.runs.sort_values(["machine", "suite", "case", "config", "repeat"], kind="stable")
    names = study.names.assign(config=config_labels(study.names))
    place = ["machine"] * (study.names.machine.nunique() > 1) + ["suite", "case", "config"]
    inexact = study.ratios.suites[study.ratios.suites.note != ""].assign(case="(none)")
    left_out = pd.concat([left_out, inexact.assign(reason=inexact.note)[left_out.columns]], ignore_index=True)
    left_out = left_out.assign(measure=left_out.measure.map(_TITLES))
    unstable = unstable.assign(measure=unstable.measure.map(_TITLES), config=unstable.series.map(names.config))
    unstable = unstable.assign(seconds=unstable.value, samples=unstable.n, **{"spread (%)": unstable.spread * 100})
    notes = runs.detail.fillna("") + (" Expected: " + runs.expected).fillna("")
    notes = notes.mask(~alone(runs), notes + " Shared its device.").str.strip()
    trials = runs.assign(config=runs.series.map(names.config), detail=notes, log=_log_links(study, runs, out))
    return {
        "findings": findings[[*place, "kind", "kernel", "file", "line", "source", "message"]],
        "left-out": left_out[[*place, "reference", "measure", "reason"]],
        "unstable": unstable[[*place, "measure", "seconds", "samples", "spread (%)"]],
        "trials": trials[[*place, "repeat", "start", "status", "verdict", "run_s", "wall_s", "detail", "trial", "log"]],
    }


def _log_links(study: Study, runs: pd.DataFrame, out: Path) -> pd.Series:
    folders = {campaign.name: str(campaign.path.resolve()) for campaign in study.results.campaigns}
    ways = {name: os.path.relpath(folder, out.resolve()) for name, folder in folders.items()}
    links = [
        quote(f"{ways[name]}/{log}") if log and os.path.isfile(f"{folders[name]}/{log}") else None  # noqa: PTH113
        for name, log in zip(runs.campaign, runs.log.fillna(""), strict=True)
    ]
    return pd.Series(links, runs.index)


def _columns(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Each column as its distinct values, in order, and an index into them for each row; -1 is null."""
    columns = []
    for name, column in table.items():
        if column.dtype == float:
            column = column.map(lambda value: float(f"{value:.4g}"))
        codes, values = pd.factorize(column, sort=True)
        columns.append({"name": name, "values": values.tolist(), "codes": codes.tolist()})
    return columns
