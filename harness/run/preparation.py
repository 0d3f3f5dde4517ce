"""The untimed work around a suite's trials: choosing and priming caches, and running planted bugs."""

import shutil
import threading
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..agent.messages import Input
from ..model import Case, Start, digest
from ..plan.trials import Trial, Variant
from ..store.dependencies import Reads
from ..suites.base import Context
from ..tools import ToolError, baseline, guarded
from .channel import new_folder
from .outcome import Outcome
from .queues import Entry
from .site import Caches


class _Unrecorded:
    def __init__(self, context: Context) -> None:
        self._context = context

    def places(self, trial: Trial) -> tuple[Path, Path]:
        folder = new_folder(self._context.scratch)
        return folder / "log", folder / "files"

    def spares(self, entry: Entry) -> bool:
        return False


class Priming(_Unrecorded):
    """Chooses each trial's caches, and fills those that a timed trial will use."""

    def __init__(self, context: Context, platform_digest: str) -> None:
        super().__init__(context)
        self._platform = platform_digest
        self._primers: dict[tuple[object, ...], Variant] = {}
        self._tuned_in_a_crowd: set[Caches] = set()

    def caches(self, trial: Trial) -> Caches | None:
        suite, variant, context = trial.suite, trial.variant, self._context
        primed = self._primed_caches(trial)
        tunes_anew = trial.tunes_anew(context.request.timed)
        if suite.kind == "native" or (
            primed and not tunes_anew and variant.config.levels.get("compile_cache") != "off"
        ):
            return primed
        if primed is None and trial.start != "shared":
            return None
        own = digest(suite.name, variant.config.name, None if trial.start == "shared" else trial.name)
        return Caches(primed.compiled if primed else context.scratch / own, context.scratch / own)

    def entries(self, trials: Sequence[Trial], changed: Collection[str]) -> list[Entry]:
        """Return the runs that prime what the trials need. `changed` names the cases whose inputs have changed."""
        entries = {}
        for trial in trials if self._context.request.timed else ():
            if (caches := self._primed_caches(trial)) and (mark := _mark(trial, caches)) not in entries:
                if trial.case.name in changed:
                    mark.unlink(missing_ok=True)
                entries[mark] = None if mark.exists() else Entry(self._primer(trial), self, caches)
        for entry in filter(None, entries.values()):
            if entry.caches and entry.trial.start != "shared":
                _empty(entry.caches.tuned)
        return sorted(
            filter(None, entries.values()), key=lambda entry: (id(entry.trial.variant), entry.trial.case.name)
        )

    def finished(self, entry: Entry, outcome: Outcome) -> None:
        caches = entry.caches
        assert caches
        if caches not in self._tuned_in_a_crowd and _may_hold_a_choice(entry.trial, caches):
            self._tuned_in_a_crowd.add(caches)
            _empty(caches.tuned)
        elif outcome.status in ("ok", "skipped"):
            (mark := _mark(entry.trial, caches)).parent.mkdir(parents=True, exist_ok=True)
            mark.touch()

    def to_repeat_alone(self, finished: Sequence[Entry]) -> list[Entry]:
        """Other runs on the GPU can mislead a tuner, and a timed trial would launch the config that it stored."""
        return [entry for entry in finished if entry.caches in self._tuned_in_a_crowd]

    def _primed_caches(self, trial: Trial) -> Caches | None:
        suite, variant, case = trial.suite, trial.variant, trial.case
        if variant.unavailable or variant.traits.compilation == "none":
            return None
        if (key := suite.cache_key(case, variant.config)) is None:
            return None
        tool = variant.digest if variant.traits.compilation == "changed" else None
        own = digest(case.name, case.digest, suite.identity(case, variant.config, self._context))
        compiled = (
            self._context.out / "cache" / digest(suite.name, key, tool, self._platform, suite.shares_caches or own)
        )
        if not suite.shares_caches:
            return Caches(compiled, compiled)
        return Caches(compiled, compiled / ("sessions" if trial.start == "shared" else own))

    def _primer(self, trial: Trial) -> Trial:
        """Return the cheapest trial that fills the same caches."""
        variant, config = trial.variant, trial.suite.for_priming(trial.variant.config)
        if variant.traits.compilation == "changed":
            primer = replace(variant, config=config)
        else:
            start: Start = "shared" if trial.suite.kind == "triton" else "cold"
            levels = {
                name: level
                for name, level in config.levels.items()
                if name not in {each.name for each in variant.tool.factors}
            }
            primer = Variant(
                replace(config, name="primer", tool=baseline.TOOL.name, levels=levels), baseline.TOOL, start
            )
        primer = self._primers.setdefault((trial.suite.name, primer.digest), primer)
        return replace(
            trial, variant=primer, start="warm" if primer.start != "cold" and trial.start != "shared" else primer.start
        )


def _mark(trial: Trial, caches: Caches) -> Path:
    return caches.tuned / "primed" / digest(trial.case.name, trial.case.digest)


def _may_hold_a_choice(trial: Trial, caches: Caches) -> bool:
    """A timed session uses no stored choice."""
    return trial.start != "shared" and trial.suite.kind != "native" and caches.has_choices()


def _empty(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)


@dataclass
class CanaryResult:
    missed: str | None = None  # This says why the config's "clean" cannot be trusted.
    provisional: bool = False  # The run went wrong, so it says nothing of the tool.
    reads: list[Reads] = field(default_factory=list)
    known: threading.Event = field(default_factory=threading.Event)


class Canaries(_Unrecorded):
    """Runs each sanitizer config on a planted bug."""

    def __init__(self, context: Context, announce: Callable[[Trial, str | None], None]) -> None:
        super().__init__(context)
        self.results: dict[Variant, CanaryResult] = {}
        self._announce = announce

    def entries(self, trials: Sequence[Trial], caches: Callable[[Trial], Caches | None]) -> list[Entry]:
        entries = []
        for trial in {each.variant: each for each in trials if each.variant.traits.sanitizer}.values():
            variant, kind = trial.variant, trial.suite.kind
            result = self.results[variant] = CanaryResult()
            try:
                script = (
                    None if variant.unavailable else guarded(variant.tool, "canary", Path | None, variant.config, kind)
                )
                result.missed = (
                    f"{variant.tool.name} has no planted bug for {kind} cases, so its silence proves nothing"
                )
            except ToolError as error:
                script, result.missed = None, str(error)
            if script is None:
                result.known.set()
                continue
            start: Start = "cold" if variant.start == "cold" else "warm"
            own = replace(trial, case=Case(script.name, ""), start=start)
            entries.append(Entry(own, self, caches(own) if trial.suite.shares_caches else None, script))
        return entries

    def finished(self, entry: Entry, outcome: Outcome) -> None:
        assert entry.canary
        result = self.results[entry.trial.variant]
        detail = outcome.reading.tool_error or outcome.detail
        missed = f"this config missed a planted bug ({entry.canary.stem.replace('_', ' ')})"
        result.missed = None if outcome.reading.findings else f"{missed}: {detail}" if detail else missed
        result.provisional = bool(result.missed) and outcome.status != "ok"
        result.reads = [
            *filter(None, [outcome.reads]),
            Reads([Input("file", str(entry.canary))] if entry.trial.variant.tool.files else []),
        ]
        self._announce(entry.trial, result.missed)
        result.known.set()
