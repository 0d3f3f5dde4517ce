"""What a figure is, and the files that it becomes."""

import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import matplotlib.figure
import matplotlib.style
import pandas as pd

from .style import RC, WIDTHS

Drawing = matplotlib.figure.Figure
_MOST_PAGES = 4


@dataclass(frozen=True)
class Figure:
    name: str  # the stem of its files
    title: str
    caption: str
    numbers: pd.DataFrame
    pages: list[Callable[[float], Drawing]]  # each draws at a width in inches

    @property
    def stems(self) -> list[str]:
        return [self.name + f"-page{page}" * (page > 1) for page in range(1, min(len(self.pages), _MOST_PAGES) + 1)]

    @property
    def is_cut(self) -> bool:
        return len(self.pages) > _MOST_PAGES

    def images(self) -> dict[str, bytes]:
        # From matplotlib's defaults, so that a user's matplotlibrc changes nothing.
        with matplotlib.style.context(["default", RC]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            files = {}
            for stem, draw in zip(self.stems, self.pages, strict=False):
                for columns, width in WIDTHS.items():
                    drawing = draw(width)
                    for kind, metadata in (("pdf", {"CreationDate": None}), ("png", {})):
                        drawing.savefig(content := io.BytesIO(), format=kind, metadata=metadata)
                        files[f"{stem}-{columns}.{kind}"] = content.getvalue()
        return files
