"""Makes a suite of mutants. Every label comes from an ordinary campaign under the referee."""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path

from ..agent.messages import lasting_path
from ..plan.loading import resolve
from ..plan.suites import load_suites
from ..request import Request
from ..results.errors import InputError
from ..results.records import Run, TrialRecord
from ..store.campaign import Campaign
from ..suites.mutants.catalogue import (
    CATALOGUE_FILE,
    Catalogue,
    Files,
    MutantsSpec,
    StoredMutant,
    source_digest,
    write_suite,
)
from ..suites.names import shipped_suites
from ..suites.python.suite import PythonCase, PythonSuite
from ..summary import Summary
from ..tools import kernelcheck
from . import census
from .cross_check import disagreement
from .drawing import Coverage, draw
from .labels import gives_a_label, labelled

REFEREE = kernelcheck.TOOL.name
WORK_FOLDER = ".labelling"  # Its campaigns let the command resume. Their logs quote source, so git ignores them.
_INTERPRETING_S = 20.0  # A mutant that the interpreter finishes in this time is small enough to be cross-checked.
_DRAWS = 24  # The interpreter tries this many random inputs before a disagreement counts.

# This runs a campaign under a heading. It returns only if the campaign ran to its end.
RunCampaign = Callable[[str, Request], Summary]
Records = Mapping[str, Sequence[TrialRecord]]  # These are each mutant's repeats, by its name.
# This runs mutants under a heading, in the campaign of the given name.
Referee = Callable[[str, str, Request, Collection[StoredMutant]], Records]


@dataclass
class Made:
    mutants: Sequence[StoredMutant] = ()
    unfit_parents: list[Run] = field(default_factory=list)  # These are the trials that ruled them out.
    unfit_mutants: list[Run] = field(default_factory=list)
    unproven: Sequence[StoredMutant] = ()  # These have no finding, but may read outside a view.
    disagreements: list[str] = field(default_factory=list)  # The referee's two forms differ on these mutants.


def make(request: Request, out: Path, per_kernel: int, run: RunCampaign) -> Made:
    """The request chooses the parents. A suite that is already in `out` stays unless there is a new one to write."""
    request = replace(request, tools=(REFEREE,), repeats=1, seed=request.seed or 0)
    [suite] = load_suites(resolve(request).suites, request)
    if not isinstance(suite, PythonSuite):
        raise InputError(f"suite {suite.name} cannot be mutated: give a suite of Triton scripts or tests")
    work, made = _work_folder(out), Made()
    checked = run("Checking the parents", replace(request, tools=(REFEREE, census.__file__), out=work / "parents"))
    files = Files(suite.root, checked.plan.platform.python)
    parents = _clean_parents(checked, made)
    catalogue = _candidates(checked, parents, files, per_kernel)

    def referee(heading: str, name: str, request: Request, mutants: Collection[StoredMutant]) -> Records:
        if not mutants:
            return {}
        folder = work / f"{name}-mutants"
        write_suite(folder, _spec(suite, folder), catalogue.model_copy(update={"mutants": tuple(mutants)}))
        every_case = replace(request, selections=(), pattern=None, marks=None, pytest_args=(), sample=None)
        summary = run(heading, replace(every_case, suites=(str(folder),), out=work / name))
        repeats = defaultdict(list)
        for record in summary.records:
            repeats[record["run"]["case"]].append(record)
        return repeats

    made.mutants = catalogue.mutants
    records = {name: own for name, [own] in referee("Labelling the mutants", "labelled", request, made.mutants).items()}
    _label(made, records, files)
    # The referee lets a load read the storage around its view. A tool that objects to that has raised no false alarm.
    made.unproven = [each for each in made.mutants if not each.bug and parents[each.parent].has_views]
    made.mutants = [each for each in made.mutants if each not in made.unproven]
    if catalogue.device != "cpu":
        _cross_check(made, records, referee, replace(request, device="cpu", timeout_s=_INTERPRETING_S), files)
    if made.mutants:
        version = records[made.mutants[0].name]["run"].get("tool_version")
        labels = {"mutants": tuple(made.mutants), "referee": REFEREE, "referee_version": version}
        write_suite(out, _spec(suite, out), catalogue.model_copy(update=labels))
    return made


def _work_folder(out: Path) -> Path:
    is_ours = (out / WORK_FOLDER).is_dir() or (out / CATALOGUE_FILE).is_file()
    if out.exists() and not is_ours and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} holds something other than a suite of mutants; choose another --out")
    (work := out / WORK_FOLDER).mkdir(parents=True, exist_ok=True)
    (work / ".gitignore").write_text("*\n")
    return work


def _spec(suite: PythonSuite, folder: Path) -> MutantsSpec:
    [named] = suite.sources
    source = named if named in shipped_suites() else os.path.relpath(named, folder)
    return MutantsSpec(mutants_of=source, description=f"Mutants of {suite.name}, labelled by {REFEREE}")


def _clean_parents(checked: Summary, made: Made) -> dict[str, Coverage]:
    campaign = Campaign(checked.plan.out)
    runs = {(record["run"]["case"], record["run"]["tool"]): record["run"] for record in checked.records}
    parents = {}
    for case in checked.plan.found[0].cases:
        judged, counted = runs[case.name, REFEREE], runs[case.name, census.TOOL.name]
        if judged["status"] == "unavailable":
            raise InputError(f"{REFEREE} cannot run {case.name}: {judged.get('detail')}")
        if judged.get("verdict") != "clean" or counted["status"] != "ok":
            made.unfit_parents.append(judged if judged.get("verdict") != "clean" else counted)
        else:
            parents[case.name] = _coverage(campaign.files(counted["trial"]))
    return parents


def _coverage(folder: Path) -> Coverage:
    """Code that a library generates in a cache has no lasting file, and so cannot be edited."""
    parts: dict[str, dict[Path, set[int]]] = defaultdict(lambda: defaultdict(set))
    records = [json.loads(file.read_bytes()) for file in folder.glob(f"*.{census.CENSUS_FILE}")]
    for record in records:
        for part, files in record["lines"].items():
            for file, lines in files.items():
                if (path := Path(lasting_path(file))).is_absolute() and path.is_file():
                    parts[part][path.resolve()].update(lines)
    return Coverage(parts["kernels"], parts["launches"], any(record["views"] for record in records))


def _candidates(checked: Summary, parents: Mapping[str, Coverage], files: Files, per_kernel: int) -> Catalogue:
    plan, request = checked.plan, checked.plan.request
    mutants = [
        StoredMutant(
            parent=mutant.parent,
            kernel=mutant.kernel,
            kind=mutant.kind,
            file=files.name(Path(mutant.edits[0].file)),
            edits=tuple(astuple(edit)[1:] for edit in mutant.edits),
        )
        for mutant in draw(parents, per_kernel, plan.seed)
    ]
    own = {case.name: case.file.resolve() for case in plan.found[0].cases if isinstance(case, PythonCase)}
    used = {mutant.parent for mutant in mutants}
    sources = {file for name in used for file in (own[name], *parents[name].kernels, *parents[name].launches)}
    return Catalogue(
        seed=plan.seed,
        device=plan.platform.device,
        pytest_args=(*(() if request.marks is None else ("-m", request.marks)), *request.pytest_args),
        files=dict(sorted((files.name(file), source_digest(file)) for file in sources)),
        mutants=tuple(sorted(mutants, key=lambda mutant: mutant.name)),
    )


def _label(made: Made, records: Mapping[str, TrialRecord], files: Files) -> None:
    labels = {mutant.name: labelled(mutant, records[mutant.name], files) for mutant in made.mutants}
    made.mutants = list(filter(None, labels.values()))
    made.unfit_mutants += [records[name]["run"] for name, label in labels.items() if not label]


def _cross_check(
    made: Made, compiled: Mapping[str, TrialRecord], referee: Referee, on_cpu: Request, files: Files
) -> None:
    """A mutant on which the two forms differ has no label that can be trusted, and is left out."""
    # Mutants of one parent are of one size, so one of them shows whether all would run out of time.
    scouts = {mutant.parent: mutant for mutant in made.mutants}
    sized = referee("Finding the mutants that the interpreter can run", "sized", on_cpu, scouts.values())
    small = [each for each in made.mutants if sized[scouts[each.parent].name][0]["run"]["status"] != "timeout"]
    interpreted = referee("Cross-checking under the interpreter", "interpreted", on_cpu, small)
    doubted = [each for each in small if disagreement(compiled[each.name], interpreted[each.name], files)]
    redrawn = referee("Trying other inputs where the two differ", "redrawn", replace(on_cpu, repeats=_DRAWS), doubted)
    kept = []
    for mutant in made.mutants:
        runs = [*interpreted.get(mutant.name, ()), *redrawn.get(mutant.name, ())]
        if difference := disagreement(compiled[mutant.name], runs, files):
            made.disagreements.append(difference)
        else:
            cross_checked = any(gives_a_label(run, files) for run in runs)
            kept.append(mutant.model_copy(update={"cross_checked": cross_checked}))
    made.mutants = kept
