"""Everything that is worked out from merged campaigns. Figures, tables, claims and the page all read from here."""

from functools import cached_property

import numpy as np
import pandas as pd

from . import statistics
from .frames import as_one_suite
from .loading import Results
from .measures import MEASURES, alone, cells_of, context_seconds
from .naming import describe, is_shown
from .outcomes import agreement_of, detection_of, judged, outcomes_of, with_traits_of_cases
from .ratios import Ratios, ratios_of
from .references import choices_of
from .scoring import disputes_of, scores_of
from .series import into_series
from .view import View

UNSTABLE_SPREAD = 0.10  # the standard deviation of a case's repeats, relative to their mean


class Study:
    """`series` and `names` hold every series by its number. The tables hold only those that the view shows."""

    def __init__(self, results: Results, view: View | None = None) -> None:
        self.results, self.view = results, view or View()
        self._every_run, self.series = into_series(results)
        self.names = describe(self.series, self.view)
        self.shown = [each for each in self.series if is_shown(each, self.view)]
        self.runs = self._only_shown(self._every_run)
        self._choices = choices_of(self.series, self.names, results.campaigns, self.view.reference)

    def named(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return the frame, led by the columns that name its series."""
        names = self.names.loc[frame.series].set_axis(frame.index)
        return pd.concat([names, frame.drop(columns=names.columns, errors="ignore")], axis="columns")

    def _only_shown(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame[frame.series.isin([each.series for each in self.shown])]

    @cached_property
    def every_cell(self) -> pd.DataFrame:
        """A series that is not shown can still be another's reference."""
        cells = [cells_of(measure, self._every_run, self.results).assign(measure=measure) for measure in MEASURES]
        return pd.concat([part for part in cells if len(part)] or cells[:1], ignore_index=True)

    @cached_property
    def cells(self) -> pd.DataFrame:
        return self._only_shown(self.every_cell)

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
        return ratios_of(self.every_cell, self.series, self.names, self._choices, [each.series for each in self.shown])

    @cached_property
    def startup(self) -> pd.DataFrame:
        """Return the median cost of starting each config, which warm trials pay only once for each worker."""
        runs = self.runs[alone(self.runs) & self.runs.startup_s.notna()].assign(init_s=context_seconds)
        return self.named(runs.groupby("series")[["startup_s", "init_s"]].median().reset_index())

    @cached_property
    def outcomes(self) -> pd.DataFrame:
        """A series that is not shown can still prove that a case is broken, or launches a kernel."""
        every = with_traits_of_cases(self.named(outcomes_of(self._every_run)))
        return self._only_shown(every).reset_index(drop=True)

    @cached_property
    def judged(self) -> pd.DataFrame:
        return judged(self.outcomes)

    @cached_property
    def detection(self) -> pd.DataFrame:
        return self.named(detection_of(self.judged))

    @cached_property
    def scores(self) -> pd.DataFrame:
        return self.named(scores_of(self.judged, self.findings, ["entry", "suite"]))

    @cached_property
    def overall_scores(self) -> pd.DataFrame:
        return as_one_suite(self.named(scores_of(self.judged, self.findings, ["entry"])), "entry")

    @cached_property
    def disputes(self) -> pd.DataFrame:
        return self.named(disputes_of(self.outcomes, self.series))

    @cached_property
    def agreement(self) -> pd.DataFrame:
        # A check for races or unset values answers another question than a check of addresses does.
        comparable = [each.series for each in self.series if each.checks_addresses]
        return agreement_of(self.outcomes[self.outcomes.series.isin(comparable)])

    @cached_property
    def findings(self) -> pd.DataFrame:
        """Return each distinct finding once, with the number of trials that reported it and the log of the first."""
        of_runs = self.runs[["measurement", "series", "case", "planted", "intermittent"]]
        found = self.results.findings.merge(of_runs, on="measurement")
        grouped = found.groupby(["series", "case", "kind", "kernel", "file", "line"], dropna=False)
        details = ["source", "message", "planted", "argument", "shape", "program", "bytes_outside", "measurement"]
        distinct = grouped[details].first(skipna=False).assign(trials=grouped.measurement.nunique())
        return self.named(distinct.assign(intermittent=grouped.intermittent.any()).reset_index())

    @cached_property
    def counters(self) -> pd.DataFrame:
        """The mean of each hardware counter over a kernel's launches."""
        metrics = self.results.metrics
        return self._means(metrics[metrics.launch.notna()]).rename(columns={"samples": "launches"})

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """The mean over a case's repeats of every other number that a tool or a suite reported."""
        metrics = self.results.metrics
        return self._means(metrics[metrics.launch.isna()])

    def _means(self, metrics: pd.DataFrame) -> pd.DataFrame:
        rows = metrics.merge(self.runs.loc[self.runs.status == "ok", ["measurement", "series", "case"]])
        grouped = rows.groupby(["series", "case", "kernel", "name", "unit"], observed=True, dropna=False).value
        means = grouped.agg(value="mean", samples="count").reset_index()
        means = means.astype(dict.fromkeys(["kernel", "name", "unit"], object)).fillna({"kernel": "", "unit": ""})
        return self.named(means[means.samples > 0])
