"""The planner, on any small experiment and on the shipped ones."""

import json
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import WITHOUT_TORCH, kerneltrials, rows, write

from kerneltrials.harness.plan.cases import find_cases
from kerneltrials.harness.plan.configs import Configs
from kerneltrials.harness.plan.experiment import ExperimentSpec
from kerneltrials.harness.plan.loading import resolve, shipped_experiments
from kerneltrials.harness.plan.resume import Pending, in_order
from kerneltrials.harness.plan.suites import load_suites
from kerneltrials.harness.plan.trials import plan_trials, shard_of, variants_of
from kerneltrials.harness.request import Request
from kerneltrials.harness.suites.base import Context

switches = st.lists(st.sampled_from(["on", "off"]), min_size=1, unique=True)
crossings = st.dictionaries(st.sampled_from(["compile_cache", "allocator"]), switches)
few = settings(max_examples=25)


def context_on(device, folder):
    return Context(Request(), device, None, folder, folder, {}, run=None, run_python=None)


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    suite = write(tmp_path_factory.mktemp("suite"), {f"{name}.py": "" for name in "abcde"})
    context = context_on("cpu", suite)

    def plan(levels, repeats, **more):
        experiment = ExperimentSpec(configs=[{"levels": levels}], repeats=repeats, **more)
        found = find_cases(load_suites([str(suite)], Request()), experiment, context)
        variants = variants_of(found[0].suite, Configs(experiment, Request()), experiment, context)
        return plan_trials(found, [variants], experiment, context)

    return plan


def shuffled(trials, seed):
    return [each.trial for each in in_order(list(map(Pending, trials)), seed, timed=True)]


def names(trials):
    return sorted(trial.name for trial in trials)


@few
@given(crossings, st.integers(1, 4))
def test_every_case_meets_every_crossing_once_a_round(plan, levels, repeats):
    trials = plan(levels, repeats)
    crossed = len(levels.get("compile_cache", "x")) * len(levels.get("allocator", "x"))
    assert len(set(names(trials))) == len(trials) == 5 * crossed * repeats
    assert set(Counter((trial.case.name, trial.variant.factors) for trial in trials).values()) == {repeats}


@few
@given(crossings, st.integers(1, 3))
def test_identity_ignores_what_cannot_change_a_result_and_nothing_else(plan, levels, repeats):
    own = set(names(plan(levels, repeats)))
    assert own < set(names(plan(levels, repeats + 1, seed=7, description="other")))
    assert own.isdisjoint(names(plan(levels, repeats, start="cold")))
    assert own.isdisjoint(names(plan(levels, repeats, environment={"SIZE": "2"})))


@few
@given(crossings, st.integers(1, 7))
def test_shards_share_out_every_trial_and_split_no_case(plan, levels, count):
    trials = plan(levels, 2)
    shards = [shard_of(trials, index, count) for index in range(count)]
    assert names(trial for shard in shards for trial in shard) == names(trials)
    assert sum(len({trial.case.name for trial in shard}) for shard in shards) == 5


@few
@given(crossings, st.integers(0, 2**32))
def test_a_seed_gives_one_order_in_which_rounds_do_not_mix(plan, levels, seed):
    trials = plan(levels, 3)
    order = shuffled(trials, seed)
    assert names(order) == names(trials)
    assert [trial.repeat for trial in order] == sorted(trial.repeat for trial in trials)
    assert order == shuffled(trials, seed) != shuffled(trials, seed + 1)


@pytest.mark.parametrize("device", ["cuda", "rocm", "cpu"])
def test_the_container_experiments_hold_every_tool_that_suits_the_device(device, tmp_path):
    for name in ("quick", "standard", "full"):
        experiment = resolve(Request(experiment=name))
        configs, suites = Configs(experiment, Request()), load_suites(experiment.suites, Request())
        by_suite = [configs.of(suite, context_on(device, tmp_path)) for suite in suites]
        suited = {name for name, tool in configs.tools.items() if device in tool.devices}
        suited -= {"nvprof", "rocprof"}  # superseded
        suited -= {"asserts", "triton-debug"}  # these are yardsticks for planted bugs
        suited -= {"kernel-time"} if device == "cpu" else set()  # there it times only the interpreter
        assert len(suites) == 6
        assert all(by_suite)
        assert {config.tool for own in by_suite for config in own} >= suited


@pytest.mark.parametrize("name", shipped_experiments())
def test_each_shipped_config_suits_a_suite_of_its_experiment(name):
    experiment = resolve(Request(experiment=name))
    suites = load_suites(experiment.suites, Request())
    Configs(experiment, Request()).check(suites, narrowed=False)
    assert all(set(experiment.select.get(suite.name, ())) <= suite.selections.keys() for suite in suites)


def test_an_included_experiments_configs_keep_to_its_suites(tmp_path):
    write(tmp_path, {"mine/a.py": "", "e.toml": 'include = "Default"\nsuites = "mine"\nconfigs = [{ name = "own" }]'})
    mine, builtin = kerneltrials("run", "e.toml", "--dry-run", cwd=tmp_path).stdout.split("builtin:")
    assert ("own" in mine, "triton-sanitizer" in mine) == (True, False)
    assert ("own" in builtin, "triton-sanitizer" in builtin) == (True, True)


def test_a_sample_by_suite_refuses_a_name_that_is_no_suites(tmp_path):
    def planned(sizes, *options):
        write(tmp_path, {"e.toml": f'suites = ["builtin", "faults"]\nrepeats = 1\nsample = {{ {sizes} }}'})
        done = kerneltrials("run", "e.toml", "--dry-run", "--device", "cpu", *options, cwd=tmp_path)
        return done.stdout + done.stderr

    assert "35 trials" in planned("BuiltIn = 3")
    assert "3 trials" in planned("builtin = 3, faults = 1", "--suite", "builtin")
    assert "suite in the sample 'builtn'" in planned("builtn = 3")


def test_an_outcome_that_is_expected_at_one_level_is_not_excused_at_another(tmp_path):
    experiment = """
        suites = "a.py"
        configs = [{ levels.allocator = ["on", "off"] }]
        expected = [{ reason = "known", status = "failed", levels.allocator = "off" }]
    """
    write(tmp_path, {"e.toml": experiment, "a.py": "assert False"})
    assert kerneltrials("run", "e.toml", "--repeats", 1, "--out", "out", cwd=tmp_path).returncode == 1
    reasons = {json.loads(run["factors"])["allocator"]: run["expected"] for run in rows(tmp_path / "out")}
    assert reasons == {"on": None, "off": "known"}


def test_many_known_findings_do_not_bury_a_new_one(tmp_path):
    experiment = """
        suites = "a.py"
        configs = [{ tool = "mine" }]
        tools.mine = { findings = '(?P<kernel>\\w+) at (?P<file>\\S+):(?P<line>\\d+)', canary = "a.py" }
        expected = [{ reason = "known", kernel = "old" }]
    """
    script = "print('new at a.py:1')\nfor line in range(100): print(f'old at z.py:{line + 1}')"
    write(tmp_path, {"e.toml": experiment, "a.py": script})
    done = kerneltrials("run", "e.toml", "--repeats", 1, *WITHOUT_TORCH, cwd=tmp_path)
    assert (done.returncode, done.stdout.count("(expected)")) == (1, 20)
    assert "a.py:1" in done.stdout.partition("and 80 more that are expected")[2]
