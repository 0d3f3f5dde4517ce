"""Cost against bugs caught, one point for each sanitizer config."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from ..outcomes import CORRECT
from ..ratios import select, summarise
from ..study import Study
from ..wording import NO_RESULTS_NOTE, config_labels, counted, place_labels, slugs
from .dots import INTERVALS
from .figure import Drawing, Figure
from .sheet import MARGIN, Sheet, key, log_ticks
from .style import FAINT, INK, LINE, look
from .text import fitted, inches, line_count

_COLUMNS = ["machine", "tool", "config", "computes_results", "bugs", "caught", "missed", "false_alarms"]


def figures(study: Study) -> Iterator[Figure]:
    detection = study.detection[study.detection.bugs > study.detection.not_run]
    places = slugs(sorted(place_labels(detection).unique()))
    for place, slug in places.items():
        configs = detection[place_labels(detection) == place]
        points = _with_costs(study, configs)
        if points.empty:
            continue
        absent = ", ".join(configs.config[~configs.series.isin(points.series)])
        yield Figure(
            "cost-against-bugs" + f"-{slug}" * (len(places) > 1),
            f"Cost against bugs caught: {place}",
            "Up and to the left is better. Cost is run time over the baseline's with the same cache settings, on "
            f"cases that every config shown ran to the end. {INTERVALS}" + f" Not timed: {absent}." * bool(absent),
            points[[*_COLUMNS, "cost_suite", "cases", "reference", "ratio", "low", "high"]],
            [partial(_draw, points)],
        )


def _with_costs(study: Study, configs: pd.DataFrame) -> pd.DataFrame:
    """Costs all come from one suite, to be comparable: the one that timed most configs, and a real one if it can."""

    def settings(frame: pd.DataFrame) -> pd.Series:
        found = {number: study.series[number] for number in frame.series.unique()}
        return frame.series.map({n: repr((s.tool, s.version, sorted(s.levels.items()))) for n, s in found.items()})

    configs = configs.assign(settings=settings(configs))
    cases = select(study.ratios.cases, "tool", "run")
    cases = cases[cases.machine == configs.machine.iloc[0]]
    cases = cases.assign(settings=settings(cases))
    bugs = study.outcomes[study.outcomes.planted.notna() & (study.outcomes.planted != CORRECT)]
    has_bug = cases.set_index(["series", "case"]).index.isin(bugs.set_index(["series", "case"]).index)
    cases = cases[cases.settings.isin(configs.settings) & ~has_bug]
    cases = cases[cases.pair == cases.groupby(["suite", "settings"]).pair.transform("min")]
    timed = cases.groupby("suite").pair.transform("nunique")
    cases = cases[cases.groupby(["suite", "case"]).pair.transform("size") == timed]
    if cases.empty:
        return configs.iloc[:0]
    merits = cases.groupby("suite").agg(configs=("pair", "nunique"), cases=("case", "nunique"))
    merits["real"] = merits.index != configs.suite.iloc[0]
    cases = cases[cases.suite == merits.sort_values(["configs", "real", "cases"], kind="stable").index[-1]]
    costs = summarise(cases).assign(settings=settings).rename(columns={"suite": "cost_suite"})
    points: pd.DataFrame = configs.merge(
        costs[["settings", "cost_suite", "cases", "reference", "ratio", "low", "high"]]
    )
    return points.sort_values(["caught", "ratio"], ascending=[False, True], ignore_index=True)


def _draw(points: pd.DataFrame, width: float) -> Drawing:
    """Points are numbered, and named in a list, because config names are too long to sit beside them."""
    beside = width > 5
    names = [
        fitted(f"{label}: {_score(point)}", 3.1 if beside else width - 0.3, 3)
        for label, (_, point) in zip(config_labels(points), points.iterrows(), strict=True)
    ]
    depths = np.cumsum([0, *(line_count(name) * LINE + 0.03 for name in names)])
    left, height = 0.42, 2.0
    plot_width = width - left - (3.55 if beside else 0.1)
    first = points.iloc[0]
    cost = f"Run time relative to the baseline ({first.cost_suite}, {counted(first.cases, 'case')})"
    cost = fitted(cost, plot_width, 3)
    chart = height + 0.26 + line_count(cost) * LINE
    legend = [key(tool, *look(tool)) for tool in sorted(points.tool.unique())]
    body = max(chart, depths[-1]) if beside else chart + depths[-1] + 0.04
    sheet = Sheet(width, body, legend, NO_RESULTS_NOTE * (not points.computes_results.all()))

    axes = sheet.axes(left, sheet.top, plot_width, height)
    bugs = int(points.bugs.max())
    axes.set(xscale="log", ylim=(-0.12 * bugs, 1.1 * bugs), ylabel=f"Planted bugs caught, of {bugs}")
    spread = np.r_[points.ratio, points.low.clip(points.ratio / 4), points.high.clip(None, points.ratio * 4)]
    low, high = axes.set_xlim(log_ticks(axes.xaxis, spread, plot_width, ratio=True))
    axes.set_yticks([*(tick for tick in MaxNLocator(7, integer=True).tick_values(0, bugs) if tick < 0.94 * bugs), bugs])
    axes.grid()
    axes.axvline(1, color=FAINT, linewidth=0.7, zorder=1)
    axes.axhline(bugs, color=FAINT, linewidth=0.7, linestyle=":", zorder=1)
    axes.hlines(points.caught, points.low, points.high, color=INK, linewidth=0.8)
    for tool, part in points.groupby("tool"):
        colour, marker = look(str(tool))
        axes.plot(part.ratio, part.caught, color=colour, marker=marker, markersize=6, linestyle="none")
    scale = plot_width / np.log(high / low)
    for text, x, caught in _numbers(points, scale):
        near = np.abs(np.log(points.ratio / x)) * scale < 0.12
        covered = (near & ((points.caught - caught) * height / bugs).between(0.01, 0.22)).any()
        offset, side = ((0, -5), "top") if covered else ((0, 4.5), "bottom")
        axes.annotate(text, (x, caught), offset, textcoords="offset points", ha="center", va=side)
    sheet.write(left + plot_width / 2, sheet.top + height + 0.2, cost, ha="center", va="top")

    x, y = (left + plot_width + 0.2, sheet.top) if beside else (MARGIN, sheet.top + chart + 0.02)
    for place, name in enumerate(names):
        sheet.write(x + 0.13, y + depths[place], str(place + 1), ha="right", va="top", weight="bold")
        sheet.write(x + 0.19, y + depths[place], name, va="top")
    return sheet.drawing


def _score(point: pd.Series) -> str:
    """A config that gave no answer has not earned "0 false alarms"."""
    if not (point.caught or point.missed or point.false_alarms or point.passed):
        return "no conclusive answer"
    return f"{point.caught} caught, {counted(point.false_alarms, 'false alarm')}"


def _numbers(points: pd.DataFrame, inches_per_log: float) -> list[tuple[str, float, int]]:
    """Points too close for a number each share one label."""
    labels: list[tuple[str, float, int]] = []
    for place, (x, caught) in enumerate(zip(points.ratio, points.caught, strict=True), 1):
        text, last_x, last_caught = labels[-1] if labels else ("", x, -1)
        if caught == last_caught and np.log(x / last_x) * inches_per_log < inches(text) / 2 + 0.09:
            labels[-1] = (f"{text},{place}", (x * last_x) ** 0.5, caught)
        else:
            labels.append((str(place), x, caught))
    return labels
