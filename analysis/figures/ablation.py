"""What each factor changes, with all else held equal."""

from collections.abc import Iterator

from ..measures import MEASURES
from ..ratios import SUITE_COLUMNS, select
from ..study import Study
from ..wording import slugs
from .dots import INTERVALS, dots, suite_points
from .figure import Figure


def figures(study: Study) -> Iterator[Figure]:
    ratios = select(study.ratios.suites, "factor", "run", "process", "kernels")
    ratios = ratios[(ratios.measure != "process") | ~ratios.series.isin(ratios.series[ratios.measure == "run"])]
    for factor, slug in slugs(sorted(ratios.factor.unique())).items():
        points = suite_points(ratios[ratios.factor == factor])
        bases = study.levels_of(factor, points.series_ref)
        points["group"] += ": " + points.measure.map({name: measure.title for name, measure in MEASURES.items()})
        yield Figure(
            f"ablation-{slug}",
            f"Ablation of {factor}",
            f"Each config over the one that differs only in having {factor}={bases}; below 1 is faster. Geometric "
            f"mean over cases, with their number in brackets. {INTERVALS}",
            points[SUITE_COLUMNS],
            dots(points, f"Time relative to {factor}={bases} (cases)"),
        )
