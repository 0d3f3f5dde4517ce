"""Everything that is worked out from merged campaigns. Figures, tables, claims and the page all read from here."""

from functools import cached_property

import numpy as np
import pandas as pd

from . import statistics
from .loading import Results
from .measures import MEASURES, alone, cells_of, context_seconds
from .outcomes import agreement_of, detection_of, outcomes_of
from .ratios import Ratios, ratios_of
from .series import describe, into_series

UNSTABLE_SPREAD = 0.10  # the standard deviation of a case's repeats, relative to their mean


class Study:
    def __init__(self, results: Results) -> None:
        self.results = results
        self.runs, self.series = into_series(results.runs)
        self.names = describe(self.series)

    def named(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The frame, led by the columns that name its series."""
        names = self.names.loc[frame.series].set_axis(frame.index)
        return pd.concat([names, frame.drop(columns=names.columns, errors="ignore")], axis="columns")

    def levels_of(self, factor: str, series: pd.Series) -> str:
        """In words, such as "0 or 512"."""
        return " or ".join(sorted({self.series[number].levels[factor] for number in series}))

    @cached_property
    def cells(self) -> pd.DataFrame:
        cells = [cells_of(measure, self.runs, self.results).assign(measure=measure) for measure in MEASURES]
        return pd.concat([part for part in cells if len(part)] or cells[:1], ignore_index=True)

    @cached_property
    def absolute(self) -> pd.DataFrame:
        """The geometric mean of every measure, by series and case."""
        cells = self.cells[self.cells.why.isna()].astype({"n": int})
        units = cells.measure.map({name: measure.unit for name, measure in MEASURES.items()})
        spread = np.sqrt(np.expm1(cells.variance))
        return self.named(cells.join(statistics.cell_interval(cells)).assign(unit=units, spread=spread))

    @cached_property
    def times(self) -> pd.DataFrame:
        return self.absolute[self.absolute.measure.isin(["run", "process", "kernels"])]

    @cached_property
    def unstable(self) -> pd.DataFrame:
        return self.times[self.times.spread > UNSTABLE_SPREAD].sort_values("spread", ascending=False, kind="stable")

    @cached_property
    def ratios(self) -> Ratios:
        return ratios_of(self.cells, self.series)

    @cached_property
    def startup(self) -> pd.DataFrame:
        """The median cost of starting each config, which warm trials pay once a worker and not in their run time."""
        runs = self.runs[alone(self.runs) & self.runs.startup_s.notna()].assign(init_s=context_seconds)
        return self.named(runs.groupby("series")[["startup_s", "init_s"]].median().reset_index())

    @cached_property
    def outcomes(self) -> pd.DataFrame:
        return self.named(outcomes_of(self.runs))

    @cached_property
    def detection(self) -> pd.DataFrame:
        return self.named(detection_of(self.outcomes))

    @cached_property
    def agreement(self) -> pd.DataFrame:
        # A check for races or unset values answers another question than a check of addresses does.
        comparable = [each.series for each in self.series if each.checks_addresses]
        return agreement_of(self.outcomes[self.outcomes.series.isin(comparable)])

    @cached_property
    def findings(self) -> pd.DataFrame:
        """Each distinct finding once, with the number of trials that reported it."""
        found = self.results.findings.merge(self.runs[["measurement", "series", "case", "planted"]], on="measurement")
        grouped = found.groupby(["series", "case", "kind", "kernel", "file", "line"], dropna=False)
        distinct = grouped[["source", "message", "planted"]].first().assign(trials=grouped.measurement.nunique())
        return self.named(distinct.reset_index())

    @cached_property
    def counters(self) -> pd.DataFrame:
        """The mean of each hardware counter over a kernel's launches."""
        metrics, runs = self.results.metrics, self.runs[self.runs.status == "ok"]
        rows = metrics[metrics.launch.notna()].merge(runs[["measurement", "series", "case"]], on="measurement")
        grouped = rows.groupby(["series", "case", "kernel", "name", "unit"], observed=True, dropna=False).value
        means = grouped.agg(value="mean", launches="count").reset_index()
        means = means.astype(dict.fromkeys(["kernel", "name", "unit"], object)).fillna({"kernel": "", "unit": ""})
        return self.named(means[means.launches > 0])
