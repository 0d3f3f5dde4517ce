"""Merging, and the rules of measurement, on synthetic campaigns with no noise."""

import json
import shutil
import subprocess
import sys

import pytest
from simulation import CACHED, UNPOOLED, Simulation, faults_suite, finding, native_suite

from kerneltrials.analysis import Study, load
from kerneltrials.analysis.ratios import select
from kerneltrials.harness.results.errors import InputError


def exact(seed=0, **everywhere):
    return Simulation(seed, noise=0, repeats=2, **everywhere)


def pair(seed=0, cost=3, **everywhere):
    return exact(seed, **everywhere).add("a", "baseline", 1).add("a", "tool", cost)


def study_of(folder, *simulations):
    return Study(load(*(each.write(folder / str(place)) for place, each in enumerate(simulations))))


def ratios(study, measure="run", question="tool"):
    return select(study.ratios.suites, question, measure)


def test_importing_the_package_does_not_import_pandas():
    check = "import sys, kerneltrials.analysis; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


def test_a_copy_counts_once_and_a_second_campaign_counts_too(tmp_path):
    first = pair(1).add("b", "tool", 1, findings=[finding()]).write(tmp_path / "first")
    shutil.copytree(first, tmp_path / "copy")
    pair(2).add("b", "tool", 1, findings=[finding(9)]).write(tmp_path / "deep/second")
    pair(3).write(tmp_path / "previous/old")
    results = load(tmp_path, first)
    assert results.runs.campaign.value_counts().to_dict() == {"copy": 6, "deep/second": 6}
    joined = results.findings.merge(results.runs, on="measurement")
    assert sorted(zip(joined.campaign, joined.line, strict=True)) == [("copy", 5)] * 2 + [("deep/second", 9)] * 2


def test_machines_platforms_versions_starts_and_sources_never_pool(tmp_path):
    others = [{"gpu": "Other"}, {"platform": "cccccc"}, {"start": "cold"}]
    study = study_of(
        tmp_path,
        pair(0, 2),
        *(pair(seed, seed + 2, **other) for seed, other in enumerate(others, 1)),
        exact(4).add("a", "tool", 6, tool_version="2.0"),
        exact(5).add("a", "tool", 99, case_digest="edited"),
    )
    assert sorted(ratios(study).ratio) == pytest.approx([2, 3, 4, 5, 6])
    assert "tool [2.0]" in set(ratios(study).config)
    assert "a [edited]" in set(study.ratios.left_out.case)
    assert list(ratios(study, "process").ratio) == pytest.approx([8 / 4])  # from the cold trials alone


def test_two_releases_share_no_baseline_and_no_mean(tmp_path):
    def measured_by(release, simulation):
        for config in ("baseline", "tool"):
            simulation.declare(config, digest=release).session["versions"] = {"kerneltrials": release}
        return simulation

    old = measured_by("0.2.0", pair(0, 2, config_digest="0.2.0").add("b", "baseline", 1))
    new = exact(1, config_digest="0.3.0").add("c", "baseline", 1).add("c", "tool", 8).add("b", "tool", 50)
    study = study_of(tmp_path / "both", old, measured_by("0.3.0", new))
    assert sorted(ratios(study).ratio) == pytest.approx([2, 8])
    assert ratios(study).entry.nunique() == 2

    alone = measured_by("0.3.0", exact(2, config_digest="0.3.0").add("b", "tool", 50))
    notes = ratios(study_of(tmp_path / "borrowed", old, alone)).note
    assert sorted(notes) == ["", "the nearest reference has kerneltrials 0.2"]


def test_a_ratio_covers_equal_work_and_says_why_the_rest_is_left_out(tmp_path):
    simulation = pair().add("b", "baseline", 9).add("b", "tool", 9 * 12).add("alone", "tool", 1)
    spoilt = {
        "timeout in 2 of 2 trials": {"status": "timeout"},
        "tool_error in 2 of 2 trials": {"verdict": "tool_error"},
        "ran beside other trials": {"shared": True},
        "a foreign process used the GPU": {"disturbed": True},
        "no run time was recorded": {"run_s": None},
        "crashed in 1 of 2 trials": {},
    }
    for reason, columns in spoilt.items():
        simulation.add(reason, "baseline", 1).add(reason, "tool", 500, **columns)
    simulation.tables["runs"][-1]["status"] = "crashed"
    simulation.add("broken", "baseline", 1, status="failed").add("broken", "tool", 1)
    study = study_of(tmp_path, simulation.add("a", "timing", 7, instrumented=True))
    (row,) = ratios(study).itertuples()
    assert (row.cases, row.left_out, row.ratio, row.ratio_of_totals) == pytest.approx((2, 8, 6, 11.1))
    assert dict(study.ratios.left_out[["case", "reason"]].to_numpy()) == {reason: reason for reason in spoilt} | {
        "alone": "not run under the reference",
        "broken": "reference: failed in 2 of 2 trials",
    }


def test_one_sample_has_no_interval(tmp_path):
    study = study_of(tmp_path, Simulation(repeats=1).add("a", "baseline", 1).add("a", "tool", 2))
    assert ratios(study).ratio.notna().all()
    assert ratios(study)[["low", "high", "totals_low", "totals_high"]].isna().all(axis=None)


def test_the_reference_has_the_same_levels_or_is_said_to_be_the_nearest(tmp_path):
    simulation = exact().add("a", "baseline", 1).add("a", "unpooled", 2, "baseline", UNPOOLED)
    simulation.add("a", "padded", 8, "tool", UNPOOLED | {"padding": "64"})
    simulation.add("a", "compiling", 8, "tool", UNPOOLED | {"compile_cache": "off"})
    study = study_of(tmp_path, simulation.add("a", "wrapper", 5, start="cold"))
    assert {row.config: (row.reference, row.note) for row in ratios(study).itertuples()} == {
        "padded": ("unpooled", ""),
        "compiling": ("unpooled", "the nearest reference has compile_cache=on"),
        "wrapper": ("baseline", "the nearest reference has a warm start"),
    }
    assert ratios(study, "process").empty
    ablations = ratios(study, question="factor")
    assert list(zip(ablations.factor, ablations.config, ablations.ratio, strict=True)) == [("allocator", "unpooled", 2)]


def test_kernel_overhead_needs_equal_launches_known_durations_and_prefers_the_same_clock(tmp_path):
    simulation = exact(instrumented=True)
    for case, launches in {"a": 1, "more": 2, "unknown": 2}.items():
        for method, seconds in {"cupti": 1, "cuda-events": 2}.items():
            kernels = [("k", seconds, "triton")] * (1 + (case == "unknown")) + [("k", 50, "autotune")]
            simulation.add(case, method, 1, "kernel-time", CACHED | {"method": method}, kernels, kernel_method=method)
        for tool, method in {"checker": "cuda-events", "analyser": "host-clock"}.items():
            kernels = [("k", 8, "triton")] * launches
            simulation.add(case, tool, 1, None, CACHED | {"kernel_timing": "on"}, kernels, kernel_method=method)
    for launch in simulation.tables["kernels"]:
        if "/unknown/" in launch["trial"] and launch["launch"] == 0:
            launch["duration_ns"] = None
    study = study_of(tmp_path, simulation)
    found = ratios(study, "kernels").set_index("config")
    assert found.ratio.to_dict() == pytest.approx({"checker": 4, "analyser": 8})
    assert found.reference_method.to_dict() == {"checker": "cuda-events", "analyser": "cupti"}
    assert set(study.ratios.left_out.reason) == {
        "2 launches, against 1 in the reference",
        "no kernel time was recorded",
    }


def test_native_programs_are_compared_with_aot_and_never_by_replayed_times(tmp_path):
    study = study_of(tmp_path, native_suite(exact(), 2))
    kernels = ratios(study, "kernels", "jit").set_index("config")
    assert kernels.reference.to_dict() == {"nsys-jitify": "nsys-aot", "nsys-proteus": "nsys-aot"}
    assert kernels.ratio["nsys-proteus"] == pytest.approx(1.25**-0.5)
    assert ratios(study, "build", "jit").low.isna().all()  # the repeats all quote one build


def test_only_clean_is_a_miss(tmp_path):
    simulation = faults_suite(exact(), 4)
    simulation.add("hard", "triton-sanitizer", 1, None, UNPOOLED, suite="faults", planted="x", verdict="tool_error")
    table = study_of(tmp_path, simulation).detection.set_index("config")
    counts = table[["bugs", "caught", "missed", "inconclusive", "tool_errors", "false_alarms"]]
    assert list(counts.loc["compute-sanitizer"]) == [4, 3, 1, 0, 0, 0]
    assert list(counts.loc["compute-sanitizer,allocator=on"]) == [4, 0, 0, 4, 0, 0]
    assert list(counts.loc["triton-sanitizer"]) == [5, 3, 1, 0, 1, 1]
    assert "baseline" not in table.index


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("manifest.json", json.dumps({"kerneltrials_format": 99}), "has results format 99"),
        ("manifest.json", "{", "is not a kerneltrials campaign"),
        ("runs.parquet", "torn", "runs.parquet: not a readable results table"),
        ("findings.parquet", None, "findings.parquet is missing"),
        ("runs.parquet", None, "is not a kerneltrials campaign, and holds none"),
    ],
)
def test_a_damaged_or_newer_campaign_is_refused_by_name(tmp_path, file, content, message):
    path = pair().write(tmp_path) / file
    path.write_text(content) if content else path.unlink()
    with pytest.raises(InputError, match=message):
        load(tmp_path)
