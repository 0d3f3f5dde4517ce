"""Hardware counters, kernel by kernel."""

from collections.abc import Iterator

import numpy as np

from ..study import Study
from ..wording import config_labels, counted, place_labels, slugs
from .dots import dots, hues
from .figure import Figure
from .speedup import without_parameters

_MOST_COUNTERS = 6
_MOST_KERNELS = 12
# ncu reports these whatever it was asked for. They describe the launch, or time a replay of it.
_NOT_COUNTERS = r"launch__|gpu__time_duration|sm(?:sp)?__maximum_warps"


def figures(study: Study) -> Iterator[Figure]:
    counters = study.counters
    drawable = counters[counters.value > 0]  # the axis is logarithmic
    drawable = drawable[~drawable.name.astype(str).str.match(_NOT_COUNTERS)]
    widest = drawable.name.value_counts().sort_index().nlargest(_MOST_COUNTERS).index
    for name, slug in slugs(sorted(widest)).items():
        points = drawable[drawable.name == name].sort_values(["suite", "machine", "case", "kernel", "config"])
        points = points.assign(group=place_labels(points), label=without_parameters(points.case + ": " + points.kernel))
        largest = points.groupby(["group", "label"]).value.max().nlargest(_MOST_KERNELS).index
        kernels = len(points.groupby(["group", "label"]))
        points = points[points.set_index(["group", "label"]).index.isin(largest)]
        points = points.assign(hue=hues(points), key=config_labels(points), low=np.nan, high=np.nan)
        points["group"] += f": the largest of {counted(kernels, 'kernel')}" * (kernels > _MOST_KERNELS)
        units = " or ".join(sorted(set(points.unit) - {""}))
        numbers = counters[counters.name == name]
        yield Figure(
            f"counter-{slug}",
            f"Counter: {name}",
            "The mean over a kernel's launches; zeros are not drawn. tables/counters.csv has every counter.",
            numbers[["machine", "suite", "config", "case", "kernel", "name", "unit", "value", "launches"]],
            dots(points, name + f" ({units})" * bool(units), ratio=False),
        )
