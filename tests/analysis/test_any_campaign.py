"""Whatever a campaign holds, its report can be worked out, and it does not differ from itself."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from simulation import CACHED, HOSTILE, UNPOOLED, Simulation, finding

from kerneltrials.analysis import Study, load
from kerneltrials.analysis.comparison import compare
from kerneltrials.analysis.figures import all_figures
from kerneltrials.analysis.headline import cautions, headline
from kerneltrials.analysis.page_lists import lists_of
from kerneltrials.analysis.tables.junit import as_junit
from kerneltrials.analysis.tables.macros import as_macros
from kerneltrials.analysis.tables.summaries import summaries
from kerneltrials.analysis.tables.wide import wide_tables

CONFIGS = {
    "baseline": ("baseline", CACHED),
    "checker": ("checker", CACHED),
    "unpooled": ("checker", UNPOOLED),
    "timed": ("checker", CACHED | {"kernel_timing": "on"}),
    "kernel-time": ("kernel-time", CACHED),
    "aot": ("baseline", {"mode": "aot"}),
    "proteus": ("baseline", {"mode": "proteus"}),
}
ODDITIES = {
    "status": ["failed", "timeout", "unavailable"],
    "verdict": ["clean", "findings", "inconclusive"],
    "start": ["cold", None],
    "run_s": [None, 0.0],
    "startup_s": [2.0],
    "shared": [True],
    "planted": ["none", "overrun"],
    "gpu": [None],
    "device": ["rocm"],
    "kernels": [[("k", 1, "triton")], [(None, 0, None)]],
    "findings": [[finding()], [{"kind": "bare"}]],
    "metrics": [[{"name": "build_s", "value": 1}], [{"name": "waves", "value": 2, "launch": 0}]],
}
oddities = st.fixed_dictionaries({}, optional={name: st.sampled_from(values) for name, values in ODDITIES.items()})
trials = st.dictionaries(
    st.tuples(st.sampled_from(["a", HOSTILE]), st.sampled_from(list(CONFIGS))), oddities, min_size=1
)


@pytest.mark.slow
@settings(max_examples=8, derandomize=True, deadline=None, database=None)
@given(trials, oddities, st.integers(1, 2))
def test_any_campaign_can_be_reported(trials, everywhere, repeats):
    simulation = Simulation(repeats=repeats)
    for (case, config), columns in trials.items():
        few = dict(list(columns.items())[:2])
        simulation.add(case, config, 1, *CONFIGS[config], **(everywhere | few))
    with tempfile.TemporaryDirectory() as folder:
        study = Study(load(simulation.write(Path(folder))))
    assert all(figure.pages[0](3.33).axes for figure in all_figures(study))
    assert "nan" not in " ".join([*headline(study).as_lines(), str(list(cautions(study))), as_macros(study).decode()])
    assert "outcomes" in [summary.name for summary in summaries(study)]
    assert all(content.startswith(b"Test_Number") for _, content in wide_tables(study))
    assert len(lists_of(study, Path())["cases"][0]["codes"]) == len(trials)
    assert as_junit(study).count(b"<testcase ") == len(trials)
    assert compare(study, study, 0.1).changes == []
