"""The shipped campaigns and claims, and further real campaigns against them."""

import re
import shutil
import tomllib

import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from simulation import Simulation
from support import REPOSITORY, kerneltrials, rows

from kerneltrials.analysis import Study, load
from kerneltrials.analysis.claims import Claim, judge
from kerneltrials.analysis.figures import breakdown, counters
from kerneltrials.analysis.headline import headline
from kerneltrials.harness.results.manifest import find_campaigns
from kerneltrials.harness.suites.mutants.catalogue import read_catalogue

DATA = REPOSITORY / "data"
SECOND = REPOSITORY / "tests/analysis/fixtures/second-h100"


def verified(folder):
    done = kerneltrials("verify", folder)
    return done.returncode, done.stdout.splitlines()[-1]


@pytest.mark.parametrize(("folder", "claims"), [(DATA, 55), pytest.param(DATA / "cpu", 22, marks=pytest.mark.slow)])
def test_real_campaigns_reproduce_every_claim_about_their_devices(folder, claims):
    assert verified(folder) == (0, f"{claims} reproduced")


def test_a_second_h100_campaign_reproduces_the_claims_that_it_covers():
    assert verified(SECOND) == (1, "12 reproduced, 21 not measured")


def test_mutants_of_another_seed_reproduce_the_claims_about_mutants():
    claims = tomllib.loads((DATA / "claims.toml").read_text())["claims"].values()
    study = Study(load(SECOND.with_name("second-seed")))
    of_mutants = [claim for claim in claims if (claim["suite"], claim.get("device")) == ("mutants", "cpu")]
    verdicts = [judge(Claim(**claim), study).verdict for claim in of_mutants]
    assert verdicts == ["reproduced"] * 7


@pytest.mark.parametrize("scores", [DATA / "cpu/scores", DATA / "h100/mutant-scores"], ids=["cpu", "h100"])
def test_the_shipped_mutants_are_those_that_were_scored(scores):
    mutants = read_catalogue(scores.with_name("mutants")).mutants
    scored = {run["case"]: run["planted"] for run in rows(scores) if "::" in run["case"]}
    assert scored == {mutant.name: mutant.kind if mutant.bug else "none" for mutant in mutants}


def test_compute_sanitizer_contradicts_no_label():
    runs = [run for run in rows(DATA / "h100/mutant-scores") if run["config"] == "memcheck"]
    strays = {each["trial"] for each in rows(DATA / "h100/mutant-scores", "findings") if "invalid" in each["kind"]}
    assert len(runs) == 1326
    assert not [
        run for run in runs if (run["trial"] in strays if run["planted"] == "none" else run["verdict"] == "clean")
    ]


def test_a_doctored_or_partial_campaign_does_not_pass(tmp_path):
    copy = shutil.copytree(SECOND, tmp_path / "copy")
    runs = pq.read_table(file := copy / "overhead/runs.parquet")
    halved = pc.if_else(pc.equal(runs["config"], "memcheck"), pc.divide(runs["run_s"], 2), runs["run_s"])
    pq.write_table(runs.set_column(runs.column_names.index("run_s"), "run_s", halved), file)
    assert verified(copy) == (1, "10 reproduced, 2 not reproduced, 21 not measured")
    shutil.rmtree(copy / "overhead")
    assert verified(copy) == (1, "8 reproduced, 25 not measured")


def test_a_campaign_from_a_device_with_no_claims_does_not_pass(tmp_path):
    assert verified(Simulation(device="rocm").add("a", "baseline", 1).write(tmp_path)) == (1, "55 not measured")


def test_the_shipped_campaigns_are_small_repeated_and_name_no_path():
    assert sum(file.stat().st_size for file in DATA.rglob("*.parquet")) < 10e6
    campaigns = list(find_campaigns(DATA))
    assert len(campaigns) == 18
    for campaign in campaigns:
        text = (campaign / "manifest.json").read_text() + str(rows(campaign)) + str(rows(campaign, "findings"))
        assert not re.search(r"/(home|root|tmp|work)/", text)
        timed = [run["trial"].rpartition("-")[0] for run in rows(campaign) if not run["shared"]]
        assert len(timed) >= 3 * len(set(timed))


def test_both_methods_of_kernel_time_agree_with_nsys():
    results = load(DATA / "h100/kernel-overhead", SECOND / "nsys")
    launches = results.kernels.merge(results.runs, on="measurement")
    means = launches.pivot_table(index="kernel", columns="config", values="duration_ns", observed=True)
    means = means.dropna()  # what is left are the four Triton kernels
    assert len(means) == 4
    assert means.nsys.min() > 50e3
    for config in ("kernel-time", "kernel-time-events"):
        assert means[config].tolist() == pytest.approx(means.nsys.tolist(), rel=0.1)


def test_the_headline_has_one_config_for_each_tool_and_times_sanitizers_on_the_same_cases():
    campaigns = (DATA / "h100" / name for name in ("cold-start", "detection", "overhead", "proteus"))
    table = headline(Study(load(*campaigns))).as_table().set_index("Tool")
    assert list(table.index) == ["compute-sanitizer memcheck", "triton-sanitizer †", "Proteus", "Jitify"]
    assert list(table["Bugs caught"]) == ["13 of 15", "10 of 15", "", ""]
    assert list(table["No answer"][:2]) == ["0 of 63", "8 of 63"]
    assert all(cost.endswith("the run time of the baseline, on 22 cases") for cost in table.Cost[:2])


def test_the_headline_names_each_release_and_asks_no_answer_of_a_test_without_kernels():
    table = headline(Study(load(DATA / "h100"))).as_table().set_index("Tool")
    old, new = (table.loc[f"compute-sanitizer memcheck (kerneltrials {release})"] for release in ("0.1", "0.2"))
    assert (old["Bugs caught"], old.Cost[:4], new["Bugs caught"], new.Cost) == ("13 of 15", "2.21", "565 of 595", "")
    # Of these 1,000 tests, 56 are skipped and 112 launch no kernel. One did not run under kernelcheck.
    silent = headline(Study(load(DATA / "h100/flaggems"))).as_table()["No answer"]
    assert list(silent) == ["12 of 832", "6 of 831", "546 of 832"]


def test_counter_figures_show_each_counter_once_and_not_what_ncu_adds_unasked():
    figures = [each for each in counters.figures(Study(load(DATA / "h100/counters"))) if not each.on_request]
    names = {figure.numbers.name.iloc[0] for figure in figures}
    assert {name for name in names if not name.startswith("smsp__")} == {"inst_per_warp", "stall_exec_dependency"}
    assert len(names) == len({figure.title for figure in figures}) == 4
    assert not any("_" in figure.title for figure in figures)


def test_a_breakdown_says_how_many_cases_it_covers():
    whole, divided = breakdown.figures(Study(load(DATA / "h100/overhead", DATA / "h100/kernel-overhead")))
    for figure, cases in ((whole, 12), (divided, 4)):
        builtin = figure.numbers[figure.numbers.suite == "builtin"].set_index("config")
        assert set(builtin.cases) == {cases}
        assert figure.pages[0](7).texts[1].get_text().endswith(f": {cases} of 12 cases")
    assert builtin.kernels_s["baseline"] < builtin.kernels_s["memcheck"] < builtin.kernels_s["triton-sanitizer"]
