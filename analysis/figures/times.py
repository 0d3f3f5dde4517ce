"""Absolute times, which need no baseline."""

from collections.abc import Iterator

import pandas as pd

from .. import statistics
from ..measures import MEASURES
from ..study import Study
from ..wording import config_labels, number, place_labels
from .dots import INTERVALS, dots, hues
from .figure import Figure

_COLUMNS = ["machine", "suite", "tool", "config", "start", "computes_results", "cases", "value", "low", "high"]


def figures(study: Study) -> Iterator[Figure]:
    for measure, name in (("run", "run-time"), ("process", "whole-process-time"), ("kernels", "kernel-time")):
        yield from absolute_figure(study, measure, name)


def absolute_figure(study: Study, measure: str, name: str) -> Iterator[Figure]:
    cells = study.absolute[study.absolute.measure == measure]
    if cells.empty:
        return
    cells = equal_work(cells)
    means = statistics.geometric_mean(cells, ["series"]).assign(cases=cells.groupby("series").size())
    points = study.named(means.reset_index()).sort_values(["suite", "machine", "tool", "config", "start"])
    margin = [f"{number(value)} ({cases})" for value, cases in zip(points.value, points.cases, strict=True)]
    points = points.assign(group=place_labels(points), label=config_labels(points), hue=hues(points), margin=margin)
    quantity = MEASURES[measure].title
    quantity = quantity[0].upper() + quantity[1:]
    yield Figure(
        name,
        quantity,
        f"The geometric mean over cases, with their number in brackets. {EQUAL_WORK} {INTERVALS}",
        points[_COLUMNS],
        dots(points, f"{quantity} of a case, in seconds (cases)", ratio=False),
    )


EQUAL_WORK = "A suite's rows cover the cases that all of them finished; if there is none, each covers its own."


def equal_work(cells: pd.DataFrame) -> pd.DataFrame:
    place = ["machine", "suite"]
    configs = cells.groupby(place).series.transform("nunique")
    common = cells.groupby([*place, "case"]).series.transform("size") == configs
    return preferring(common, cells)


def preferring(wanted: pd.Series, rows: pd.DataFrame) -> pd.DataFrame:
    """The wanted rows, and every row of a suite and machine that has none."""
    return rows[wanted | ~wanted.groupby([rows.machine, rows.suite]).transform("any")]
