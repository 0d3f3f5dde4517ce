"""The main path: load, discover, plan, prepare, execute and record. It prints nothing and sets no signal."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

from . import provenance
from .events import Listener, Storing
from .machine.environment import case_environment
from .machine.platform import Platform
from .plan import resume
from .plan.cases import find_cases
from .plan.configs import Configs
from .plan.experiment import ExperimentSpec
from .plan.loading import default_out, resolve
from .plan.resume import DependenciesOf, Pending
from .plan.suites import load_suites, tell_apart
from .plan.trials import Plan, Trial, definition_of, plan_trials, shard_of, variants_of
from .request import OneTrial, Request
from .results.errors import InputError
from .results.manifest import read_manifest
from .run import logs
from .run.executor import Executor
from .run.lane import DeviceLost
from .run.recorder import Recorder
from .store import folder
from .store.campaign import Campaign, Writer, suite_homes, writing
from .store.dependencies import Dependencies
from .store.history import History
from .store.redaction import Redactor
from .suites.base import Suite
from .suites.names import shipped_suites
from .summary import Summary


def run(request: Request, listener: Listener, experiment: ExperimentSpec | None = None) -> Summary:
    out = (request.out or default_out(request)).resolve()
    folder.check_usable(out)
    with planned(request, experiment or resolve(request), out) as (plan, executor):
        if request.dry_run:
            history = Campaign(out).history if _is_continued(request, out) else History()
            listener.planned(plan, resume.still_to_run(plan, history, _dependencies(plan, executor, history)))
            return Summary(plan)
        with writing(out, fresh=request.fresh, shard=request.shard and request.shard[0]) as campaign:
            return _build_only(plan, executor) if request.build_only else _carry_out(plan, executor, campaign, listener)


@contextmanager
def planned(request: Request, experiment: ExperimentSpec, out: Path) -> Iterator[tuple[Plan, Executor]]:
    """No process that is started for the plan outlives this block."""
    configs = Configs(experiment, request)
    suites = load_suites(experiment.suites, request)
    configs.check(suites, narrowed=bool(request.experiment and request.suites))
    platform = Platform.detect(experiment.device, request.python or configs.python)
    if platform.missing and not (request.dry_run or request.build_only):
        raise InputError(platform.missing)
    withheld = [glob for tool in configs.tools.values() for glob in tool.traits.variables]
    environment = case_environment(experiment.pass_environment, withheld)
    seed = _seed(request, experiment, out)
    with (
        tempfile.TemporaryDirectory(prefix="kerneltrials-", ignore_cleanup_errors=True) as scratch,
        closing(Executor(request, experiment, platform, environment, out, Path(scratch).resolve())) as executor,
    ):
        context = executor.context
        if len(suites) == 1 and suites[0].kind == "triton" and not request.dry_run:
            executor.anticipated = variants_of(suites[0], configs, experiment, context)
        found = find_cases(suites, experiment, context, seed)
        variants = [variants_of(suite, configs, experiment, context) for suite in suites]
        offered = [(suite, config) for suite in suites for config in configs.of(suite, context, unnarrowed=True)]
        _keep_namesakes_apart(suites, request, out)
        definitions = {
            (suite.name, each.name): definition_of(each, configs.tools[each.tool]) for suite, each in offered
        }
        trials = shard_of(plan_trials(found, variants, experiment, context), *request.shard or (0, 1))
        trials = [_the_trial(trials, request.only)] if request.only else trials
        yield Plan(request, experiment, platform, out, seed, found, trials, definitions), executor


def _carry_out(plan: Plan, executor: Executor, campaign: Writer, listener: Listener) -> Summary:
    dependencies = _dependencies(plan, executor, campaign.history)
    pending = resume.in_order(resume.still_to_run(plan, campaign.history, dependencies), plan.seed, plan.request.timed)
    for event in resume.corrections(plan, campaign.history, dependencies):
        campaign.append(event)
    campaign.note_homes({each.suite.name: os.path.relpath(each.suite.home, plan.out) for each in plan.found})
    redactor = executor.context.redactor
    session = provenance.describe_session(plan)
    if pending:
        campaign.add_session(redactor.value(session) | {"trials": len(pending)})
    listener.planned(plan, pending)
    storing = Storing(campaign, listener)
    ended_early, interrupted = None, False
    try:
        _execute(plan, executor, pending, Recorder(plan, campaign, session["id"], dependencies, redactor, storing))
    except KeyboardInterrupt:
        ended_early, interrupted = "Interrupted", True
    except DeviceLost as error:
        campaign.append({"withdrawn": error.trials})
        ended_early = f"Stopped, because {error}"
    except OSError as error:
        ended_early = f"Stopped: {error}"
    finally:
        executor.close()
    if storing.spared_trials:
        campaign.add_session(redactor.value(session) | {"trials": len(pending) - len(storing.spared_trials)})
    if not ended_early and (lost := [each.trial for each in pending if each.trial.name not in storing.answered]):
        ended_early = f"A fault of kerneltrials left {lost[0].case.name} without a result"
    _clear_up(plan, campaign, pending if ended_early else (), redactor)
    stored = (campaign.history.records.get(trial.name) for trial in plan.trials)
    current = [record for record in stored if record and campaign.history.is_current(record)]
    return Summary(plan, [*current, *storing.unstored], ended_early, interrupted)


def _execute(plan: Plan, executor: Executor, pending: Sequence[Pending], recorder: Recorder) -> None:
    """Go suite by suite, so that only one suite's workers are in memory."""
    by_suite = [own for found in plan.found if (own := [each for each in pending if each.trial.suite is found.suite])]
    for own in by_suite:  # Builds that cannot be used must say so now, and not after hours of other suites.
        _build([each.trial for each in own], executor)
    for own in by_suite:
        executor.execute(own, recorder)


def _build(trials: Sequence[Trial], executor: Executor) -> None:
    wanted = {trial.identity: (trial.case, trial.variant.config) for trial in trials if not trial.variant.unavailable}
    trials[0].suite.build(list(wanted.values()), executor.context)


def _build_only(plan: Plan, executor: Executor) -> Summary:
    problems = set()
    for found in plan.found:
        if own := [trial for trial in plan.trials if trial.suite is found.suite and trial.repeat == 0]:
            _build(own, executor)
            problems |= set(filter(None, map(executor.obstacle, own)))
    return Summary(plan, build_problems=sorted(problems))


def _clear_up(plan: Plan, campaign: Writer, pending: Sequence[Pending], redactor: Redactor) -> None:
    """A trial that was cut short leaves a log and a profiler's raw output, which may hold the user's secrets."""
    history = campaign.history
    for log in {campaign.log(each.trial.name) for each in pending}:
        redactor.file(log)
        redactor.file(logs.aside(log))
    if plan.request.shard is None:
        for files in campaign.path.glob("trials/*"):
            if files.name not in history.records:
                shutil.rmtree(files, ignore_errors=True)
        campaign.write_tables()


def _dependencies(plan: Plan, executor: Executor, history: History) -> DependenciesOf:
    context = executor.context
    return cache(
        lambda suite: Dependencies(suite.root, plan.out, context.python, context.environment, history.input_sets)
    )


def _the_trial(trials: Sequence[Trial], only: OneTrial) -> Trial:
    for trial in trials:
        is_of_suite = f"/{only.suite}".endswith(f"/{trial.suite.name}")  # A campaign may have put folders before it.
        if is_of_suite and OneTrial(only.suite, trial.case.name, trial.variant.config.name, trial.repeat) == only:
            return trial
    raise InputError(f"{only.case} under {only.config} is no longer in suite {only.suite}")


def _is_continued(request: Request, out: Path) -> bool:
    return not (request.fresh or folder.is_unused(out))


def _seed(request: Request, experiment: ExperimentSpec, out: Path) -> int:
    """The same command must draw the same sample, in every shard and when it resumes."""
    if experiment.seed is not None:
        return experiment.seed
    if experiment.sample and request.shard:
        return 0
    sessions = read_manifest(out)["sessions"] if experiment.sample and _is_continued(request, out) else []
    return next(
        (session["seed"] for session in reversed(sessions) if session.get("sample")), secrets.randbelow(1 << 32)
    )


def _keep_namesakes_apart(suites: Sequence[Suite], request: Request, out: Path) -> None:
    """Another project's `tests` must not take the place of this one's. A suite that has moved keeps its name."""
    homes = {name: Path(os.path.normpath(out / home)) for name, home in suite_homes(out).items()}
    for suite in suites:
        if _is_continued(request, out) and suite.sources[0] not in shipped_suites():
            tell_apart(suite, {name for name, home in homes.items() if home.exists() and home != suite.home})
