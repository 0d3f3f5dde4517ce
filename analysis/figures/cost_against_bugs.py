"""Cost against bugs caught: a point for each sanitizer, and then one for each of their configs."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D

from ..costs import leading_cases, leading_costs, leading_entries
from ..frames import preferring
from ..measures import MEASURES
from ..ratios import select, summarise
from ..study import Study
from ..wording import NO_RESULTS_NOTE, REFEREE_NOTE, config_labels, counted, listed, place_labels, slugs
from .captions import INTERVALS, caption, extent, references
from .figure import Drawing, Figure
from .sheet import MARGIN, Sheet, log_ticks
from .style import FAINT, INK, LINE
from .text import fitted, line_count

_COLUMNS = ["machine", "tool", "config", "computes_results", "is_referee", "bugs", "caught"]
_COLUMNS += ["recall", "recall_low", "recall_high", "answered_correct", "false_alarms"]
_COSTS = ["cases", "reference", "ratio", "low", "high"]


def figures(study: Study) -> Iterator[Figure]:
    if (study.scores.measure == "recall").any():
        entries = leading_entries(study)
        yield from _by_tool(study, entries)
        yield from _by_config(study, entries)


def _scored(scores: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each config that ran a planted bug."""
    scores = scores[scores.by == "all"].set_index("series").sort_values("position")
    recall, alarms, silent = (scores[scores.measure == name] for name in ("recall", "false_alarms", "no_answer"))
    names = {"cases": "bugs", "count": "caught", "value": "recall", "low": "recall_low", "high": "recall_high"}
    others = {"answered_correct": alarms.cases, "false_alarms": alarms["count"], "no_answer": silent.value}
    counts = {name: values.reindex(recall.index, fill_value=0) for name, values in others.items()}
    return recall.rename(columns=names).assign(**counts).reset_index()


def _by_tool(study: Study, entries: pd.DataFrame) -> Iterator[Figure]:
    """These have the numbers of the page's first table."""
    scores = _scored(study.overall_scores[study.overall_scores.entry.isin(entries.entry)])
    costs, cases = leading_costs(study, entries), leading_cases(study, entries)
    machines = slugs(scores.machine.unique())
    for machine, slug in machines.items():
        configs = scores[scores.machine == machine]
        points = configs.merge(costs[["entry", *_COSTS]])
        timed = cases[cases.entry.isin(points.entry)]
        if len(timed):
            name = "cost-against-bugs" + (f"-{slug}" if len(machines) > 1 else "")
            suites = listed(study.scores.suite_shown[study.scores.entry.isin(points.entry)])
            yield _figure(study, name, f"Cost against bugs caught, on {machine}", configs, points, timed, suites)


def _by_config(study: Study, entries: pd.DataFrame) -> Iterator[Figure]:
    scores = _scored(study.scores)
    scores["settings"] = [study.series[number].settings for number in scores.series]
    places = slugs(place_labels(scores).unique())
    for place, slug in places.items():
        configs = scores[place_labels(scores) == place]
        timed = _common_cases(study, configs)
        if len(timed) and not configs.entry.isin(entries.entry).all():
            points = configs.merge(summarise(timed)[["settings", *_COSTS]])
            name = "cost-against-bugs-by-config" + (f"-{slug}" if len(places) > 1 else "")
            title = f"Cost against bugs caught, for every config: {place}"
            yield _figure(study, name, title, configs, points, timed, configs.suite_shown.iloc[0])


def _figure(
    study: Study, name: str, title: str, configs: pd.DataFrame, points: pd.DataFrame, timed: pd.DataFrame, suites: str
) -> Figure:
    points = points.sort_values(["recall", "ratio"], ascending=[False, True], ignore_index=True)
    quantity = listed(MEASURES[measure].title for measure in timed.measure.unique())
    absent = configs.shown[~configs.series.isin(points.series)]
    alike = timed.groupby("entry").size().eq(len(timed.drop_duplicates(["suite", "case"]))).all()
    cost = f"{quantity.capitalize()} relative to {references(timed)} ({extent(timed)})"
    return Figure(
        name,
        title,
        caption(
            study,
            points,
            f"The share of the {counted(points.bugs.max(), 'planted bug')} of {suites} that each sanitizer caught, "
            f"against its {quantity} as a multiple of that under {references(timed)}. Up and to the left is better.",
            "Some ran only a part of the bugs, as the legend says." if points.bugs.nunique() > 1 else "",
            f"Cost is the geometric mean over {extent(timed)}"
            + (", which every config shown ran to the end." if alike else "; each config ran only some of them."),
            INTERVALS,
            f"Not timed: {listed(absent)}." if len(absent) else "",
            REFEREE_NOTE if points.is_referee.any() else "",
        ),
        points[[*_COLUMNS, *_COSTS]].assign(cost_suite=listed(timed.suite)),
        [partial(_draw, points, cost)],
        main="by-config" not in name,
        on_request=len(points) == 1,  # One dot says no more than the page's first table.
    )


def _common_cases(study: Study, configs: pd.DataFrame) -> pd.DataFrame:
    """Costs all come from one suite, to be comparable: the one that timed most configs, and a real one if it can."""
    cases = select(study.ratios.cases, "tool", "run").merge(study.outcomes[["series", "case", "has_bug", "idle"]])
    cases = cases.assign(settings=cases.series.map({each.series: each.settings for each in study.series}))
    cases = cases[(cases.machine == configs.machine.iloc[0]) & cases.settings.isin(configs.settings) & ~cases.has_bug]
    cases = preferring(~cases.idle, cases, "suite")
    cases = cases[cases.pair == cases.groupby(["suite", "settings"]).pair.transform("min")]
    timed = cases.groupby("suite").pair.transform("nunique")
    cases = cases[cases.groupby(["suite", "case"]).pair.transform("size") == timed]
    merits = cases.groupby("suite").agg(configs=("pair", "nunique"), cases=("case", "nunique"))
    merits["real"] = ~merits.index.isin(study.scores.suite)
    best = merits.sort_values(["configs", "real", "cases"], kind="stable").index[-1:]
    return pd.DataFrame(cases[cases.suite.isin(best)])


def _draw(points: pd.DataFrame, cost: str, width: float) -> Drawing:
    """Points are numbered, and named in a list, because config names are too long to sit beside them."""
    beside = width > 5
    names = [
        fitted(f"{label}: {_score(point)}", 2.3 if beside else width - 0.45, 4)
        for label, (_, point) in zip(config_labels(points), points.iterrows(), strict=True)
    ]
    depths = np.cumsum([0, *(line_count(name) * LINE + 0.03 for name in names)])
    left, height = 0.46, 2.0
    plot_width = width - left - (2.9 if beside else 0.1)
    cost = fitted(cost, plot_width, 4)
    chart = height + 0.26 + line_count(cost) * LINE
    body = max(chart, depths[-1]) if beside else chart + depths[-1] + 0.04
    notes = {NO_RESULTS_NOTE: not points.computes_results.all(), REFEREE_NOTE: points.is_referee.any()}
    sheet = Sheet(width, body, (), " ".join(note for note, needed in notes.items() if needed))

    axes = sheet.axes(left, sheet.top, plot_width, height)
    axes.set(xscale="log", ylim=(-0.1, 1.08), ylabel="Planted bugs caught (%)")
    spread = np.r_[points.ratio, points.low.clip(points.ratio / 4), points.high.clip(None, points.ratio * 4)]
    low, high = axes.set_xlim(log_ticks(axes.xaxis, spread, plot_width, ratio=True))
    axes.set_yticks(np.linspace(0, 1, 6), [str(percent) for percent in range(0, 101, 20)])
    axes.grid()
    axes.axvline(1, color=FAINT, linewidth=0.7, zorder=1)
    answered = points[points.no_answer < 1]
    axes.hlines(points.recall, points.low, points.high, color=INK, linewidth=0.8)
    axes.vlines(answered.ratio, answered.recall_low, answered.recall_high, color=answered.colour, linewidth=0.8)
    for (colour, marker), part in points.groupby(["colour", "marker"]):
        axes.plot(part.ratio, part.recall, color=colour, marker=marker, markersize=6, linestyle="none")
    scale = plot_width / np.log(high / low)
    for text, x, recall in _numbers(points, scale, height):
        across, up = np.log(points.ratio / x) * scale, (points.recall - recall) * height
        covered = ((np.abs(across - 0.08) < 0.12) & up.between(0.03, 0.2)).any()
        offset, side = ((4, -3), "top") if covered else ((4, 2), "bottom")
        axes.annotate(text, (x, recall), offset, textcoords="offset points", va=side)
    sheet.write(left + plot_width / 2, sheet.top + height + 0.2, cost, ha="center", va="top")

    x, y = (left + plot_width + 0.2, sheet.top) if beside else (MARGIN, sheet.top + chart + 0.02)
    for place, (name, colour, marker) in enumerate(zip(names, points.colour, points.marker, strict=True)):
        middle = [(x + 0.23) / width], [1 - (y + depths[place] + 0.04) / sheet.height]
        sheet.drawing.add_artist(Line2D(*middle, color=colour, marker=marker, linestyle="none"))
        sheet.write(x + 0.13, y + depths[place], str(place + 1), ha="right", va="top", weight="bold")
        sheet.write(x + 0.33, y + depths[place], name, va="top")
    return sheet.drawing


def _score(point: pd.Series) -> str:
    """A config that gave no answer has not earned "0 false alarms"."""
    if point.no_answer == 1:
        return "no conclusive answer"
    alarms = f", {point.false_alarms:,} of {point.answered_correct:,} false alarms" if point.answered_correct else ""
    return f"{point.caught:,} of {point.bugs:,} caught{alarms}"


def _numbers(points: pd.DataFrame, inches_per_log: float, height: float) -> list[tuple[str, float, float]]:
    """Points too close for a number each share one label, to the right of them all."""
    labels: list[tuple[str, float, float]] = []
    for place, (x, y) in enumerate(zip(points.ratio, points.recall, strict=True), 1):
        for index, (text, other_x, other_y) in enumerate(labels):
            if abs(np.log(x / other_x)) * inches_per_log < 0.15 and abs(y - other_y) * height < LINE:
                labels[index] = (f"{text}, {place}", max(x, other_x), other_y)
                break
        else:
            labels.append((str(place), x, y))
    return labels
