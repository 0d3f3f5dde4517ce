"""Rows of stacked bars."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import pandas as pd
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from .figure import Drawing
from .sheet import Rows, paginated
from .style import INK
from .text import inches

Parts = Mapping[str, tuple[str, str, str]]  # by column: its name in the legend, its fill, and the colour of text on it


def bars(
    rows: pd.DataFrame, parts: Parts, axis_label: str, *, counts: bool = False, footnotes: Sequence[str] = ()
) -> list[Callable[[float], Drawing]]:
    """A footnote starts with its mark, and goes on the pages where a label has that mark."""
    return [partial(_draw, page, parts, axis_label, counts, footnotes) for page in paginated(rows)]


def _draw(
    page: pd.DataFrame, parts: Parts, axis_label: str, counts: bool, footnotes: Sequence[str], width: float
) -> Drawing:
    footnote = " ".join(note for note in footnotes if any(f" {note[0]}" in label for label in page.label))
    legend = [Patch(label=name, facecolor=fill, edgecolor=INK, linewidth=0.4) for name, fill, _ in parts.values()]
    rows = Rows(width, page, axis_label, legend, footnote, row_height=0.18)
    longest = page[list(parts)].sum(axis="columns").max()
    left = pd.Series(0.0, page.index)
    for column, (_, fill, ink) in parts.items():
        sizes = page[column].fillna(0)
        rows.axes.barh(rows.y, sizes, 0.13, left, color=fill, edgecolor=INK, linewidth=0.4, clip_on=False)
        for y, start, size in zip(rows.y, left, sizes, strict=True):
            if counts and size / longest * rows.plot_width > inches(f"{size:.0f}") + 0.02:
                rows.axes.text(start + size / 2, y, f"{size:.0f}", ha="center", va="center_baseline", color=ink)
        left = left + sizes
    rows.axes.set_xlim(0, longest)
    rows.axes.xaxis.set_major_locator(MaxNLocator(max(int(rows.plot_width / 0.3), 2), integer=True, steps=[1, 2, 5]))
    return rows.sheet.drawing
