"""Rows of points with their intervals, on a log axis."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from ..wording import config_labels, place_labels, times
from .figure import Drawing
from .sheet import Rows, key, paginated
from .style import INK, MARKERS, look

INTERVALS = "Bars are 95% intervals; one sample has none."


def dots(
    points: pd.DataFrame, axis_label: str, *, ratio: bool = True, footnote: str = ""
) -> list[Callable[[float], Drawing]]:
    """`points` has `group`, `label`, `value`, `low`, `high` and `hue`, the tool whose colour each takes.

    With a `key` column, a row has several points, and a legend names them.
    """
    keys = _markers(points) if "key" in points else {}
    most = 26 if len(keys) < 3 else max(90 // len(keys), 4)
    return [partial(_draw, page, keys, axis_label, ratio, footnote) for page in paginated(points, most)]


def suite_points(ratios: pd.DataFrame) -> pd.DataFrame:
    """A row for each suite's ratio, with its value and its number of cases in the margin."""
    ratios = ratios.sort_values(["suite", "machine", "tool", "config", "start"], kind="stable")
    notes = [f"{times(value)} ({cases})" for value, cases in zip(ratios.ratio, ratios.cases, strict=True)]
    return ratios.assign(
        group=place_labels(ratios), label=config_labels(ratios), value=ratios.ratio, hue=hues(ratios), margin=notes
    )


def hues(frame: pd.DataFrame) -> pd.Series:
    """A native program takes its mode's colour, unless it is the cost of a tool that is shown."""
    about_tool = frame.question == "tool" if "question" in frame else False
    return frame.tool.where((frame["mode"] == "") | about_tool, frame["mode"])


def _markers(points: pd.DataFrame) -> dict[str, str]:
    """By key: its tool's own marker, or else one that is no tool's here."""
    markers: dict[str, str] = {}
    owned = {look(tool)[1] for tool in points.hue.unique()}
    for name, tools in points.groupby("key", sort=False).hue.unique().items():
        choices = [look(tools[0])[1]] * (len(tools) == 1) + sorted(MARKERS, key=owned.__contains__)
        markers[str(name)] = next((marker for marker in choices if marker not in markers.values()), choices[0])
    return markers


def _draw(
    points: pd.DataFrame, keys: dict[str, str], axis_label: str, ratio: bool, footnote: str, width: float
) -> Drawing:
    shown = list(points.key.unique()) if keys else []
    legend = []
    for name in shown:
        tools = points.hue[points.key == name].unique()
        legend.append(key(name, look(tools[0])[0] if len(tools) == 1 else "white", keys[name]))
    crowd = points.groupby("row").row.transform("size")
    step = 0.065
    rows = Rows(width, points.drop_duplicates("row"), axis_label, legend, footnote, 0.085 + step * crowd.max())
    y = rows.y[points.row] + (points.groupby("row").cumcount() - (crowd - 1) / 2) * step
    if shown:
        for row in range(0, len(rows.y), 2):
            half = (0.085 + step * crowd.max()) / 2
            rows.axes.axhspan(rows.y[row] - half, rows.y[row] + half, color="#F3F3F3", linewidth=0, zorder=0)
    # An interval from two samples can span decades; it may run off the axis, but must not flatten the rest.
    rows.log_axis(
        np.r_[points.value, points.low.clip(points.value / 4), points.high.clip(None, points.value * 4)], ratio
    )
    rows.axes.hlines(y, points.low, points.high, color=INK, linewidth=0.8, zorder=3)
    for (hue, config), part in points.assign(y=y).groupby([points.hue, points.key if shown else points.hue]):
        colour, marker = look(str(hue))
        marker = keys[str(config)] if shown else marker
        rows.axes.plot(part.value, part.y, color=colour, marker=marker, linestyle="none", zorder=4)
    return rows.sheet.drawing
