"""Where the time goes: start-up, compiling, kernels, and the rest."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..measures import alone, context_seconds
from ..references import kernel_timed_twin
from ..study import Study
from ..wording import config_labels, number, place_labels
from .bars import bars
from .figure import Figure
from .style import INK
from .times import EQUAL_WORK, equal_work, preferring

_PARTS = {
    "startup_s": ("start-up", "#EEEEEE", INK),
    "compile_s": ("compile", "#6699CC", INK),
    "kernels_s": ("kernels", "#222255", "white"),
    "rest_s": ("the rest", "#EECC66", INK),
}
_UNTIMED = "\N{DOUBLE DAGGER} Kernels were not timed, and are in the rest."
_NO_CONTEXT = "* Without the device context, which only cold trials measure."


def figures(study: Study) -> Iterator[Figure]:
    cells = study.absolute[study.absolute.measure == "run"]
    runs = study.runs[alone(study.runs)].merge(equal_work(cells)[["series", "case"]])
    runs["init_s"] = context_seconds(runs)
    cases = runs.groupby(["series", "case"])[["run_s", "compile_s", "startup_s", "init_s"]].mean().reset_index()
    cases = study.named(cases.assign(kernels_s=_kernel_seconds(study, cases)))
    kernels_timed = cases.groupby(["machine", "suite", "case"]).kernels_s.transform("count") > 0
    cases = preferring(kernels_timed, cases)
    grouped = cases.groupby("series")
    means = grouped[["run_s", "compile_s", "startup_s", "init_s"]].mean().assign(cases=grouped.size())
    means["startup_s"] = means[["startup_s", "init_s"]].sum(axis="columns", min_count=1)
    after_compiling = (means.run_s - means.compile_s.fillna(0)).clip(0)
    kernels = grouped.kernels_s.mean().where(grouped.kernels_s.count() == means.cases)
    means["kernels_s"] = np.minimum(kernels, after_compiling)
    means["rest_s"] = after_compiling - means.kernels_s.fillna(0)
    means = means.dropna(subset=["startup_s", "compile_s", "kernels_s"], how="all")
    if means.empty:
        return
    rows = study.named(means.reset_index()).sort_values(["suite", "machine", "tool", "config", "start"])

    startup = "Start-up is the interpreter, imports, tool and device context, as one new process would pay them."
    yield _figure("time-breakdown", "Where the time goes", startup, rows, list(_PARTS))
    # Start-up often dwarfs the other parts, so they are drawn again without it.
    divided = rows.dropna(subset=["compile_s", "kernels_s"], how="all")
    if rows.startup_s.notna().any() and len(divided):
        parts = [part for part in _PARTS if part != "startup_s"]
        yield _figure("run-time-breakdown", "Where the run time goes", "Start-up is left out.", divided, parts)


def _figure(name: str, title: str, scope: str, rows: pd.DataFrame, parts: list[str]) -> Figure:
    totals = rows[parts].sum(axis="columns")
    untimed = rows.kernels_s.isna()
    no_context = rows.startup_s.notna() & rows.init_s.isna() & ("startup_s" in parts)
    labels = config_labels(rows)
    for marked, footnote in ((untimed, _UNTIMED), (no_context, _NO_CONTEXT)):
        labels = labels.mask(marked, labels + f" {footnote[0]}")
    shares = rows[parts].div(totals / 100, axis="index")
    shares = shares.assign(group=place_labels(rows), device=rows.device, label=labels, margin=totals.map(number) + " s")
    return Figure(
        name,
        title,
        f"The mean case, with its total on the right. {scope} Kernel time comes from the config with the same levels "
        f"that timed kernels, and is cut to fit the run. {EQUAL_WORK} Where kernels were timed in only some of those, "
        "the others are left out.",
        rows[["machine", "suite", "tool", "config", "start", "computes_results", "cases", *parts]],
        bars(
            shares, {part: _PARTS[part] for part in parts}, "Share of the time (%)", footnotes=(_UNTIMED, _NO_CONTEXT)
        ),
    )


def _kernel_seconds(study: Study, cases: pd.DataFrame) -> pd.Series:
    timed = study.absolute[study.absolute.measure == "kernels"]
    candidates = [study.series[number] for number in timed.series.unique()]
    twins = {number: kernel_timed_twin(study.series[number], candidates) for number in cases.series.unique()}
    wanted = cases.assign(series=cases.series.map(twins).astype(float).fillna(-1).astype(int))
    return wanted.merge(timed[["series", "case", "value"]], how="left", on=["series", "case"]).value
