"""Headline numbers as LaTeX macros, so that a paper's text follows its data."""

import re
from collections import Counter
from collections.abc import Iterator

import pandas as pd

from ..outcomes import UNSCORED
from ..ratios import speedups
from ..study import Study
from ..wording import NO_RESULTS_NOTE, REFEREE_NOTE, number
from .formats import latex_text

_DIGITS = ("Zero", "One", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine")
_RATIOS = {
    "Overhead": ("tool", "run"),
    "ProcessOverhead": ("tool", "process"),
    "KernelOverhead": ("tool", "kernels"),
    "Speedup": ("jit", "run"),
    "KernelSpeedup": ("jit", "kernels"),
}
_COUNTS = {"Bugs": "bugs", "Caught": "caught", "Missed": "missed", "FalseAlarms": "false_alarms"}


def as_macros(study: Study) -> bytes:
    lines = [
        "% Written by kerneltrials report. Ratios are geometric means, and Low and High bound their 95% intervals."
    ]
    macros = list(_macros(study))
    uses = Counter(kind + _word(row.suite, row.config) for kind, row, _ in macros)
    taken: Counter[str] = Counter()
    for kind, row, values in macros:
        name = kind + _word(row.suite, row.config)
        if uses[name] > 1:
            name += _word(row.machine, row.start)
        taken[name] += 1
        name += _word(str(taken[name])) * (taken[name] > 1)
        about = f"{row.suite}, {row.config}, {row.machine}" + (f", against {row.against}" if "against" in row else "")
        about += "" if row.computes_results else f". {NO_RESULTS_NOTE}"
        about += f". {REFEREE_NOTE}" if row.get("is_referee") else ""
        lines.append(f"% {latex_text(about)}")
        lines += [rf"\newcommand{{\kt{name}{part}}}{{{value}}}" for part, value in values.items() if value]
    return "\n".join([*lines, ""]).encode()


def _macros(study: Study) -> Iterator[tuple[str, pd.Series, dict[str, str]]]:
    for kind, (question, measure) in _RATIOS.items():
        ratios = study.ratios.rows(question, measure)
        ratios = ratios[ratios.cases > 0]
        for _, row in (speedups(ratios) if question == "jit" else ratios).iterrows():
            bounds = {"Low": number(row.low), "High": number(row.high)}
            bounds |= {"Least": number(row.least), "Greatest": number(row.greatest)}
            yield kind, row, {"": number(row.ratio), **bounds, "Cases": str(row.cases)}
    scored = study.detection.assign(bugs=lambda counts: counts.bugs - counts[list(UNSCORED)].sum(axis=1))
    for _, row in scored.iterrows():
        yield "Detection", row, {part: str(row[column]) for part, column in _COUNTS.items()}


def _word(*names: str) -> str:
    """A macro's name may hold only letters."""
    pieces = re.findall(r"[A-Za-z]+|[0-9]", " ".join(names))
    return "".join(_DIGITS[int(piece)] if piece.isdigit() else piece.capitalize() for piece in pieces)
