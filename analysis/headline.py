"""The report in a few sentences."""

from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

from .measures import MEASURES, alone
from .outcomes import CONCLUSIVE
from .ratios import select, speedups
from .study import UNSTABLE_SPREAD, Study
from .wording import counted, place_labels, times


def headline(study: Study) -> dict[str, list[str]]:
    """By suite and machine, sentences about each tool, which give the range of its configs."""
    places: dict[str, list[str]] = {}
    for place, sentence in sorted(_sentences(study)):
        places.setdefault(place, []).append(sentence)
    return places


def _sentences(study: Study) -> Iterator[tuple[str, str]]:
    suites = study.ratios.suites
    costs = select(suites, "tool", "run")
    for place, subject, configs in _each(costs if len(costs) else select(suites, "tool", "process")):
        quantity = MEASURES[configs.measure.iloc[0]].title
        proviso = "" if configs.computes_results.all() else ", without computing results"
        yield place, f"{subject} takes {_span(configs.ratio, times)} the baseline's {quantity}{proviso}."
    for place, subject, configs in _each(study.detection[study.detection.bugs > study.detection.not_run]):
        bugs, correct = _counted(configs.bugs, "bug"), _counted(configs.correct_kernels, "correct kernel")
        caught, alarms = _span(configs.caught), _span(configs.false_alarms)
        yield place, f"{subject} catches {caught} of {bugs}, and flags {alarms} of {correct}."
    real = study.outcomes[study.outcomes.sanitizer & study.outcomes.planted.isna()]
    real = real[real.outcome != "skipped"]
    counts = real.assign(cases=1, flagged=real.outcome == "findings", open=~real.outcome.isin(CONCLUSIVE))
    for place, subject, configs in _each(
        study.named(counts.groupby("series")[["cases", "flagged", "open"]].sum().reset_index())
    ):
        proviso = f", and has no answer for {_span(configs.open)}" if configs.open.any() else ""
        yield place, f"{subject} flags {_span(configs.flagged)} of {_counted(configs.cases, 'case')}{proviso}."
    for place, subject, configs in _each(speedups(select(suites, "jit", "run")), "mode"):
        yield place, f"{subject} runs at {_span(configs.ratio, times)} the speed of AOT, end to end."
    for place, subject, configs in _each(select(suites, "factor", "run"), "factor"):
        factor = configs.factor.iloc[0]
        bases, levels = study.levels_of(factor, configs.series_ref), study.levels_of(factor, configs.series)
        yield place, f"Changing {subject} from {bases} to {levels} gives {_span(configs.ratio, times)} the run time."


def cautions(study: Study) -> Iterator[str]:
    for path in study.results.unfinished:
        yield f"The campaign {path.name} has no tables yet, and is left out."
    if crowded := (~alone(study.runs)).sum():
        yield f"Left out of timing, for sharing a device: {counted(crowded, 'trial')}."
    left_out = study.ratios.left_out[study.ratios.left_out.reference.notna()]
    if cases := len(left_out[left_out.measure != "each_kernel"].drop_duplicates(["suite", "case"])):
        yield f"Left out of one ratio or more: {counted(cases, 'case')}."
    if inexact := study.ratios.suites.series[study.ratios.suites.note != ""].nunique():
        yield f"Compared with the nearest reference, for want of an exact one: {counted(inexact, 'config')}."
    if unstable := len(study.unstable):
        yield f"Unstable, with repeats that spread by over {UNSTABLE_SPREAD:.0%}: {counted(unstable, 'measurement')}."


def _each(rows: pd.DataFrame, subject: str = "tool") -> Iterator[tuple[str, str, pd.DataFrame]]:
    if len(rows):
        for (place, name), configs in rows.groupby([place_labels(rows), rows[subject]]):
            yield str(place), f"{name}" + f" ({len(configs)} configs)" * (len(configs) > 1), configs


def _counted(counts: pd.Series, noun: str) -> str:
    return f"{counts.min():,} to " * bool(counts.min() < counts.max()) + counted(counts.max(), noun)


def _span(values: pd.Series, write: Callable[[Any], str] = str) -> str:
    return " to ".join(dict.fromkeys([write(values.min()), write(values.max())]))
