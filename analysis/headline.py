"""The report at a glance: a row for each tool, with what it costs and what it catches."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import pandas as pd

from .costs import leading_costs, leading_entries
from .measures import MEASURES, alone
from .outcomes import ANSWERS, answers_of, scored_bugs
from .study import UNSTABLE_SPREAD, Study
from .wording import NO_RESULTS_NOTE, REFEREE_MARK, REFEREE_NOTE, counted, times

HEADS = ("Cost", "Bugs caught", "False alarms", "Flagged", "No answer")
MEANINGS = {
    "Cost": "is a geometric mean over cases, and lower is better. Sanitizers are timed on the cases that they all "
    "finished. Suites of planted bugs, and cases that launch no kernel, count only if no other was timed.",
    "Bugs caught": "counts planted bugs.",
    "False alarms": "counts the kernels known to be correct that the tool answered for.",
    "Flagged": "counts the other cases that it answered for, whose truth is not known.",
    "No answer": "counts its cases that were neither flagged nor clean, unless they were skipped or launch no kernel.",
}


@dataclass(frozen=True)
class Cell:
    text: str = ""
    detail: str = ""
    answer: str = ""  # It counts the cases that have this answer.
    table: str = ""  # Or else this table is its evidence.


@dataclass(frozen=True)
class Row:
    machine: str
    entry: int
    label: str
    cells: dict[str, Cell]


@dataclass(frozen=True)
class Headline:
    rows: list[Row]
    heads: list[str]  # These are the columns that have anything in them.
    notes: list[str]

    def as_table(self) -> pd.DataFrame:
        def text(cell: Cell) -> str:
            return f"{cell.text} {cell.detail}".strip()

        rows = [[row.machine, row.label, *(text(row.cells[head]) for head in self.heads)] for row in self.rows]
        return pd.DataFrame(rows, columns=["Machine", "Tool", *self.heads])

    def as_lines(self) -> Iterator[str]:
        """A terminal has no room for a table with sentences in it."""
        for machine, rows in groupby(self.rows, lambda row: row.machine):
            yield f"On {machine}:"
            for row in rows:
                cost, *counts = (row.cells[head] for head in HEADS)
                yield f"  {row.label}" + (f": {cost.text} {cost.detail}" if cost.text else "")
                scores = [
                    f"{head.lower()} {cell.text}" for head, cell in zip(HEADS[1:], counts, strict=True) if cell.text
                ]
                yield from [f"      {', '.join(scores)}"] if scores else []
        yield from self.notes


def headline(study: Study) -> Headline:
    """Each tool is shown in one config, the nearest to its defaults, since a range over configs would mean nothing."""
    entries = leading_entries(study)
    costs = leading_costs(study, entries).set_index("entry")
    outcomes, known = study.outcomes, study.judged
    answers = outcomes.assign(answer=answers_of(outcomes, known), scored_bug=scored_bugs(outcomes, known))
    answers = answers[answers.sanitizer & (answers.outcome != "skipped")]
    rows, notes = [], set()
    for each in entries.itertuples():
        entry: Any = each
        cost = _cost(costs.loc[entry.entry]) if entry.entry in costs.index else Cell()
        cells = {"Cost": cost, **_counts(answers[answers.entry == entry.entry])}
        if any(cell.text for cell in cells.values()):
            referee = study.detection.is_referee[study.detection.entry == entry.entry].any()
            label = f"{entry.label} {REFEREE_MARK}" if referee else entry.label
            rows.append(Row(entry.machine, entry.entry, label, cells))
            if not entry.computes_results:
                notes.add(NO_RESULTS_NOTE)
            if referee:
                notes.add(REFEREE_NOTE)
    return Headline(rows, [head for head in HEADS if any(row.cells[head].text for row in rows)], sorted(notes))


def _cost(cost: Any) -> Cell:
    if cost.is_reference:
        return Cell(times(1), "as the reference")
    detail = f"the {MEASURES[cost.measure].title} of {cost.against}, on {counted(int(cost.cases), 'case')}"
    return Cell(times(cost.ratio), detail + (f"; {cost.note}" if cost.note else ""), table="costs")


def _counts(cases: pd.DataFrame) -> dict[str, Cell]:
    def share(answer: str, among: pd.Series) -> Cell:
        if not among.any():
            return Cell()
        return Cell(f"{(cases.answer == answer).sum():,} of {among.sum():,}", answer=answer)

    def answered(hit: str, miss: str) -> Cell:
        return share(ANSWERS[hit], cases.answer.isin([ANSWERS[hit], ANSWERS[miss]]))

    return {
        "Bugs caught": share(ANSWERS["caught"], cases.scored_bug),
        "False alarms": answered("false_alarm", "passed"),
        "Flagged": answered("findings", "clean"),
        "No answer": share(ANSWERS["none"], cases.answer.notna()),
    }


def cautions(study: Study) -> Iterator[tuple[str, str]]:
    """Yield each with the section of the page that has its details."""
    for path in study.results.unfinished:
        yield f"The campaign {path.name} has no tables yet, and is left out.", "versions"
    if crowded := (~alone(study.runs)).sum():
        yield f"Left out of timing, for sharing a device: {counted(crowded, 'trial')}.", "trials"
    left_out = study.ratios.left_out[study.ratios.left_out.reference.notna()]
    if cases := len(left_out[left_out.measure != "each_kernel"].drop_duplicates(["suite", "case"])):
        yield f"Left out of one ratio or more: {counted(cases, 'case')}.", "left-out"
    if inexact := study.ratios.suites.entry[study.ratios.suites.note != ""].nunique():
        yield (
            f"Compared with the nearest reference, for want of an exact one: {counted(inexact, 'config')}.",
            "left-out",
        )
    if edited := len(study.runs[study.runs.case != study.runs.case_name].drop_duplicates(["suite", "case_name"])):
        yield f"Run from several sources, each of which is counted apart: {counted(edited, 'case')}.", "cases"
    if unstable := len(study.unstable):
        spread = f"{UNSTABLE_SPREAD:.0%}"
        yield f"Unstable, with repeats that spread by over {spread}: {counted(unstable, 'measurement')}.", "unstable"
