"""Owns every process of a command, and spreads each suite's trials over the GPUs and their lanes."""

import contextlib
import math
import resource
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path

import psutil

from ..machine.platform import Platform, cores
from ..model import Environment, Unavailable, digest
from ..plan.experiment import ExperimentSpec
from ..plan.resume import Pending
from ..plan.trials import Trial, Variant
from ..request import Request
from ..store.redaction import Redactor
from ..suites.base import CannotStart, Context, Launch, Listing
from ..tools import ToolError
from .lane import Lane, Rules
from .listing import Lister
from .preparation import Canaries, CanaryResult, Priming
from .processes import Keepers
from .queues import Entry, Queues
from .recorder import Recorder
from .site import Site
from .workers import Recipe, Workers

_LARGEST_BATCH = 16
_MOST_SESSIONS = 8
_HOST_BYTES_A_LANE = 2 << 30
_TRIALS_A_WORKER = 4  # A further worker under a wrapper pays for its start only if it gets this many trials.
_LEAST_CANARY_LIMIT_S = 120


class Executor:
    def __init__(
        self,
        request: Request,
        experiment: ExperimentSpec,
        platform: Platform,
        environment: Environment,
        out: Path,
        scratch: Path,
    ) -> None:
        self.anticipated: Sequence[Variant] = ()  # Their workers start while the tests are collected.
        self._keepers = Keepers()
        self._platform = platform
        resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))  # Cores fill disks.
        arch = platform.gpus[0].arch if platform.gpus else None
        circumstances = digest(platform.digest, experiment.environment)
        runners = (self._keepers.run, self._list)
        redactor = Redactor(environment, experiment.pass_environment)
        self.context = Context(
            request,
            platform.device,
            arch,
            out,
            scratch,
            environment,
            *runners,
            platform.python,
            circumstances,
            redactor,
        )
        self._sites = [
            Site(self.context, self._keepers, Workers(self._keepers, scratch), gpu, experiment.timeout)
            for gpu in platform.gpus or [None]  # type: ignore[list-item]
        ]
        self._lister = Lister(self._sites[0], experiment.environment)
        self._contexts = platform.gpus[0].room if platform.gpus else _MOST_SESSIONS
        shares = (cores(), psutil.virtual_memory().available // _HOST_BYTES_A_LANE)
        self._room = max(1, min(self._contexts if platform.gpus else cores(), min(shares) // len(self._sites)))
        # A card in exclusive-process mode refuses a second context, however many jobs were asked for.
        self._jobs = self._room if request.jobs == "auto" or self._contexts == 1 else request.jobs

    def close(self) -> None:
        self._keepers.close()

    def obstacle(self, trial: Trial) -> str | None:
        """Return why a trial could not start, such as a failed build."""
        try:
            self._launch(trial)
        except CannotStart as error:
            return f"{error}" + (f" (see {error.log})" if error.log else "")
        except Unavailable as error:
            return str(error)
        return None

    def execute(self, pending: Sequence[Pending], recorder: Recorder) -> None:
        """Run one suite's trials, in the order given."""
        listener, trials, timed = recorder.listener, [each.trial for each in pending], self.context.request.timed
        self._lister.close()
        priming = Priming(self.context, self._platform.digest)
        canaries = Canaries(
            self.context, lambda trial, missed: listener.canary_ran(trial.suite.name, trial.variant.config.name, missed)
        )
        recorder.canary_of = lambda variant: self._wait_for(canaries.results[variant])
        planted = canaries.entries(trials, priming.caches)
        changed = {each.trial.case.name for each in pending if each.inputs_changed}
        places = self._places(trials, recorder)
        preparing, measuring = [], []
        for index, site in enumerate(self._sites):
            own = [each for each in pending if places[each.trial.case.name] == index]
            entries = [
                replace(recorder.entry(each), caches=priming.caches(each.trial), gpu_index=index) for each in own
            ]
            untimed = priming.entries([each.trial for each in own], changed)
            (untimed if timed else entries)[:0] = planted if index == 0 else []
            self._start_workers(site, untimed, entries)
            preparing.append(untimed)
            measuring.append(entries)
        if any(preparing):
            listener.stage(f"{trials[0].suite.name}: priming caches and running planted bugs")
            patient = [replace(site, timeout_s=max(site.timeout_s, _LEAST_CANARY_LIMIT_S)) for site in self._sites]
            sites = patient if all(entry.canary for own in preparing for entry in own) else self._sites
            self._drain(sites, preparing, self._room, timed=False, tick=lambda _: None)
            self._drain(sites, list(map(priming.to_repeat_alone, preparing)), 1, timed=False, tick=lambda _: None)
        listener.stage(trials[0].suite.name)
        self._drain(self._sites, measuring, self._jobs, timed=timed, tick=listener.running)

    def _drain(
        self, sites: Sequence[Site], work: Sequence[list[Entry]], lanes: int, timed: bool, tick: Callable[[Trial], None]
    ) -> None:
        drains, deferred = [], []
        for site, entries in zip(sites, work, strict=True):
            count = max(1, min(lanes, len(entries)))
            queues = Queues(entries, count)
            sessions = max(1, min(self._contexts // 2, _MOST_SESSIONS)) if timed else 1
            rules = Rules(
                timed, count > 1, self._batch(timed), sessions, self._recipes(site, entries), _tests(entries), tick
            )
            drains += [Lane(site, rules, queues, index).drain for index in range(count)]
            deferred.append(queues.deferred)
        self._together(drains)
        if any(deferred):
            self._drain(sites, deferred, 1, timed, tick)

    def _batch(self, timed: bool) -> int:
        """Whether idle contexts leave a timed one alone has been measured only on NVIDIA's GPUs."""
        return min(self._contexts, cores(), _LARGEST_BATCH) if timed and self._platform.device == "cuda" else 1

    def _places(self, trials: Sequence[Trial], recorder: Recorder) -> dict[str, int]:
        """All configs of a case go to one GPU, which is the same one as before when a campaign resumes."""
        count = len(self._sites)
        places = {name: index % count for index, name in enumerate(sorted({trial.case.name for trial in trials}))}
        for record in recorder.campaign.history.records.values() if count > 1 else ():
            if record["run"]["suite"] == trials[0].suite.name:
                places[record["run"]["case"]] = record.get("gpu_index", 0) % count
        return places

    def _launch(self, trial: Trial) -> Launch:
        scratch = self.context.scratch
        return trial.suite.launch(trial.case, trial.variant.config, self.context, scratch, scratch)

    def _recipes(self, site: Site, entries: Iterable[Entry]) -> dict[Variant, Recipe]:
        """Return the recipe of the worker that forks each variant's trials."""
        recipes: dict[Variant, Recipe] = {}
        for entry in entries:
            trial, variant = entry.trial, entry.trial.variant
            if variant not in recipes and trial.start != "cold" and not (variant.unavailable or entry.canary):
                with contextlib.suppress(CannotStart, Unavailable, ToolError):  # The trial itself will say why.
                    if (recipe := site.recipe(self._launch(trial), variant, trial.suite.kind)).key:
                        recipes[variant] = recipe
        return recipes

    def _start_workers(self, site: Site, untimed: Sequence[Entry], entries: Sequence[Entry]) -> None:
        """Wrapped workers serve one child each, so lanes and batches need several."""
        recipes = self._recipes(site, [*untimed, *entries])
        site.workers.keep_only({recipe.key for recipe in recipes.values()})
        timed = self.context.request.timed
        forked = [
            each.trial
            for each in entries
            if each.trial.variant in recipes and (each.trial.start == "warm" or not timed)
        ]
        shares = Counter(recipes[trial.variant].key for trial in forked)
        for recipe in recipes.values():
            share, width = shares[recipe.key], self._batch(timed) if timed else self._jobs
            wanted = math.ceil(width * share / len(forked)) if share else 1
            most = min(share // _TRIALS_A_WORKER, width // 2) if timed else share
            site.workers.start(recipe, max(1, min(wanted, most)) if recipe.exclusive else 1)

    def _list(self, launches: Sequence[Launch]) -> list[Listing]:
        site = self._sites[0]
        for variant in self.anticipated:
            with contextlib.suppress(ToolError):
                if variant.start != "cold" and not variant.unavailable:
                    recipe = site.recipe(launches[0], variant, "triton")
                    site.workers.start(recipe, min(self._jobs, len(launches)) if recipe.exclusive else 1)
        return self._lister.list(launches, self._room, self._together)

    def _wait_for(self, result: CanaryResult) -> CanaryResult:
        while not result.known.wait(0.1):
            self._keepers.check()
        return result

    def _together(self, tasks: Sequence[Callable[[], object]]) -> None:
        """Run them in threads, so that this one is free to take a signal. Any error ends them all."""
        with ThreadPoolExecutor(max(len(tasks), 1)) as pool:
            try:
                for future in wait([pool.submit(task) for task in tasks], return_when=FIRST_EXCEPTION).done:
                    future.result()
            except BaseException:
                self.close()
                raise


def _tests(entries: Iterable[Entry]) -> dict[str, tuple[str, ...]]:
    nodes: dict[str, dict[str, None]] = defaultdict(dict)
    for entry in entries:
        if entry.trial.start == "shared" and (test := entry.trial.case.test):
            nodes[test[0]][test[1]] = None
    return {file: tuple(own) for file, own in nodes.items()}
