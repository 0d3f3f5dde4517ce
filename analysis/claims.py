"""Claims: results stated ahead as a ratio, a count or a score, and whether a campaign reproduces them."""

from dataclasses import dataclass
from typing import Literal, Self

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, model_validator

from .outcomes import CONCLUSIVE, NOT_RUN, UNSCORED
from .ratios import across_suites, select, speedups
from .scoring import scores_of
from .series import Series
from .study import Study
from .wording import counted, listed, number

REPRODUCED, NOT_REPRODUCED, NOT_MEASURED = "reproduced", "not reproduced", "not measured"
NOT_STATED = "no stated value"

_RATIOS = {
    "overhead": ("tool", "run"),
    "process_overhead": ("tool", "process"),
    "kernel_overhead": ("tool", "kernels"),
    "memory_overhead": ("tool", "host_memory"),
    "speedup": ("jit", "run"),
    "kernel_speedup": ("jit", "kernels"),
}


class Claim(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True, allow_inf_nan=False)

    says: str
    command: str
    ratio: (
        Literal["overhead", "process_overhead", "kernel_overhead", "memory_overhead", "speedup", "kernel_speedup"]
        | None
    ) = None
    count: Literal["caught", "missed", "false_alarms", "flagged", "ok"] | None = None
    score: Literal["recall", "false_alarms", "no_answer", "right_line"] | None = None
    suite: str
    config: str
    case: str | tuple[str, ...] = ()
    start: Literal["shared", "warm", "cold"] | None = None
    device: Literal["cuda", "rocm", "cpu"] = "cuda"
    value: float | None = Field(None, ge=0)
    tolerance: float = Field(0, ge=0)  # a fraction of a ratio, or else in the value's own unit
    cases: int | None = Field(None, ge=1)  # a measurement of fewer does not count

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if [self.ratio, self.count, self.score].count(None) != 2:
            raise ValueError("give one of ratio, count and score")
        if self.score and (self.case or self.tolerance >= 1 or (self.value or 0) > 1):
            raise ValueError("a score is a share of a whole suite: give no case, and numbers such as 0.8 for 80%")
        if self.ratio and not 0 < self.tolerance < 1:
            raise ValueError("a ratio needs a tolerance between 0 and 1, such as 0.2 for 20%")
        if self.value is not None and self.cases is None and not self.case:
            raise ValueError("give cases, the number that the value rests on, so that a partial run cannot pass")
        return self

    @property
    def named_cases(self) -> set[str]:
        return {self.case} if isinstance(self.case, str) else set(self.case)

    @property
    def fewest_cases(self) -> int:
        return self.cases or len(self.named_cases) or 1

    def covers(self, series: Series) -> bool:
        wanted = (self.suite, self.config, self.device, self.start or series.start)
        return (series.suite, series.name, series.device, series.start) == wanted

    @property
    def bounds(self) -> tuple[float, float]:
        value = self.value or 0
        margin = self.tolerance * (value if self.ratio else 1)
        return max(value - margin, 0), min(value + margin, 1) if self.score else value + margin


class Claims(BaseModel):
    model_config = ConfigDict(extra="forbid")

    claims: dict[str, Claim] = {}


@dataclass(frozen=True)
class Judgement:
    verdict: str
    lines: list[str]


def judge(claim: Claim, study: Study) -> Judgement:
    """Where several machines or versions measured the claim in full, all must reproduce it."""
    series = [each for each in study.series if claim.covers(each)]
    measure = _ratios if claim.ratio else _counts if claim.count else _scores
    measured = measure(claim, study, _claimed_cases(claim, study, series))
    whole = {entry: found for entry, found in measured.items() if found[1] >= claim.fewest_cases}
    places = {
        entry: f"{alike[0].machine}, {listed(each.start for each in alike)}"
        for entry in measured
        for alike in [[each for each in series if each.entry == entry]]
    }
    write = "{:g}".format if claim.count else number
    lines = [
        f"measured: value = {write(value).replace(',', '')}, cases = {cases} ({places[entry]})"
        for entry, (value, cases) in (whole or measured).items()
    ]
    low, high = claim.bounds
    if claim.value is not None:
        extent = f", over at least {counted(claim.fewest_cases, 'case')}" * (claim.fewest_cases > 1)
        lines.insert(0, f"claimed: {write(claim.value)}, from {write(low)} to {write(high)}{extent}")
    if not whole:
        what = "too few cases" if measured else "no usable result" if series else "no trial"
        absent = f"{what} of {claim.suite} under {claim.config} on {claim.device}; run: {claim.command}"
        return Judgement(NOT_MEASURED, [*lines, absent])
    if claim.value is None:
        return Judgement(NOT_STATED, lines)
    holds = all(low <= value <= high for value, _ in whole.values())
    return Judgement(REPRODUCED if holds else NOT_REPRODUCED, lines)


def _claimed_cases(claim: Claim, study: Study, series: list[Series]) -> pd.DataFrame:
    """A case that ran from several sources is still one case, so only its newest source counts."""
    runs = study.runs[study.runs.series.isin([each.series for each in series])]
    runs = runs[runs.case_name.isin(claim.named_cases)] if claim.case else runs
    newest = runs.sort_values("started", kind="stable").drop_duplicates(["series", "case_name"], keep="last")
    return newest[["series", "case"]]


def _ratios(claim: Claim, study: Study, claimed: pd.DataFrame) -> dict[int, tuple[float, int]]:
    question, measure = _RATIOS[str(claim.ratio)]
    cases = select(study.ratios.cases, question, measure).merge(claimed)
    # A ratio to some other reference, for want of the right one, is not the ratio that was claimed.
    suites = across_suites(cases[cases.note == ""])
    suites = speedups(suites) if question == "jit" else suites
    return dict(zip(suites.entry, zip(suites.ratio, suites.cases, strict=True), strict=True))


def _counts(claim: Claim, study: Study, claimed: pd.DataFrame) -> dict[int, tuple[float, int]]:
    """A count rests on the cases that could have added to it: a tool that gave no answer raises no false alarm."""
    scored = claim.count in ("caught", "missed", "false_alarms")
    cases = (study.judged if scored else study.outcomes).merge(claimed)
    cases = cases[~cases.outcome.isin(NOT_RUN)]
    if scored:
        cases = cases[(cases.bug != (claim.count == "false_alarms")) & ~cases.answer.isin(UNSCORED)]
    if claim.count == "caught":  # a config that is blind to its canary is inconclusive, and does catch nothing
        cases = cases[cases.outcome.isin([*CONCLUSIVE, "inconclusive"])]
    elif claim.count != "ok":
        cases = cases[cases.outcome.isin(CONCLUSIVE)]
    hits = cases.outcome == ("clean" if claim.count == "missed" else "findings")
    hits = cases.answer == "caught" if claim.count == "caught" else hits
    grouped = (cases.ran_to_end if claim.count == "ok" else hits).groupby(cases.entry)
    return dict(zip(grouped.size().index, zip(grouped.sum(), grouped.size(), strict=True), strict=True))


def _scores(claim: Claim, study: Study, claimed: pd.DataFrame) -> dict[int, tuple[float, int]]:
    """A share, unlike a count, can be reproduced by mutants of another seed."""
    scores = study.named(scores_of(study.judged.merge(claimed), study.findings, ["entry"]))
    scores = scores[(scores.measure == claim.score) & (scores.by == "all")]
    return dict(zip(scores.entry, zip(scores.value, scores.cases, strict=True), strict=True))
