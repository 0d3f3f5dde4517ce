"""A suite of mutants: cases of another suite, each with an edit that only its own process sees."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...agent.messages import Edit
from ...model import Case, Config, digest
from ...results.errors import InputError
from ..base import Context, Launch, Suite
from ..expectation import Expectation
from ..python.suite import PythonCase, PythonSuite
from ..selection import holds, with_twins
from .catalogue import Files, MutantsSpec, StoredMutant, read_catalogue, source_digest

CORRECT = "none"


@dataclass(frozen=True, kw_only=True)
class MutantCase(Case):
    """Neither a mutant nor its parent shares a process with other cases, so that the two start alike."""

    original: PythonCase  # This is the parent, with the mutant's edits.

    def seed(self, repeat: int) -> int:
        """A label holds for the inputs with which it was made, so every repeat of a labelled case gets those."""
        return self.original.seed(0 if self.labels["referee"] else repeat)


class MutantSuite(Suite):
    kind = "triton"
    factors = PythonSuite.factors
    shares_caches = PythonSuite.shares_caches

    def __init__(self, spec: MutantsSpec, home: Path, parents: PythonSuite) -> None:
        self.name, self.description = spec.name or home.name, spec.description
        self.parents, self._home, self._catalogue = parents, home, read_catalogue(home)
        bugs = tuple(mutant.name for mutant in self._catalogue.mutants if mutant.bug)
        self.expected = [Expectation(reason="a planted bug", case=bugs)] if bugs else []

    @property
    def home(self) -> Path:
        return self._home

    @property
    def root(self) -> Path:  # type: ignore[override]
        return self.parents.root

    def discover(self, context: Context, files: Sequence[str] | None) -> list[Case]:
        catalogue, request = self._catalogue, context.request
        if catalogue.referee and catalogue.device != context.device:
            raise InputError(
                f"the mutants in {self._home} were labelled on {catalogue.device}. On {context.device} they would get "
                f"other random inputs and block sizes. Pass --device {catalogue.device}, or run `mutate` again"
            )
        paths = self._unchanged_files(Files(self.root, context.python))
        parents = self._find_parents(context)
        # A catalogue that is still being labelled has parents that have just been checked.
        cases = [self._case(parent) for parent in parents.values() if catalogue.referee]
        cases += [self._case(parents[mutant.parent], mutant, paths[mutant.file]) for mutant in catalogue.mutants]
        chosen = [case for case in cases if holds(request.pattern or "", case.name) and holds(request.marks or "", "")]
        return sorted(with_twins(chosen, cases), key=lambda case: case.name)

    def launch(self, case: Case, config: Config, context: Context, cache: Path, folder: Path) -> Launch:
        assert isinstance(case, MutantCase)
        return self.parents.launch(case.original, config, context, cache, folder)

    def canary(self, script: Path, context: Context) -> Launch:
        return self.parents.canary(script, context)

    def cache_key(self, case: Case, config: Config) -> str | None:
        return self.parents.cache_key(case, config)

    def for_priming(self, config: Config) -> Config:
        return self.parents.for_priming(config)

    def provenance(self) -> Mapping[str, Any]:
        labelled = self._catalogue.model_dump(include={"seed", "device", "referee", "referee_version"})
        return {**self.parents.provenance(), "mutants_of": self.parents.name, "labelled": labelled}

    def _unchanged_files(self, files: Files) -> dict[str, Path]:
        paths = {}
        for name in {*self._catalogue.files, *(mutant.file for mutant in self._catalogue.mutants)}:
            if (path := files.find(name)) is None or source_digest(path) != self._catalogue.files.get(name):
                raise InputError(
                    f"the mutants in {self._home} were made from another version of {name}, which "
                    f"{'has changed' if path else 'is gone'}. Restore it, or run `kerneltrials mutate` again"
                )
            paths[name] = path
        return paths

    def _find_parents(self, context: Context) -> dict[str, PythonCase]:
        wanted = sorted({mutant.parent for mutant in self._catalogue.mutants})
        arguments = (*self._catalogue.pytest_args, *context.request.pytest_args)
        request = replace(context.request, pattern=None, marks=None, pytest_args=arguments)
        self.parents.discover(replace(context, request=request), wanted)
        return {name: self.parents.case_named(name) for name in wanted}

    def _case(self, parent: PythonCase, mutant: StoredMutant | None = None, path: Path | None = None) -> Case:
        referee = self._catalogue.referee
        labels: dict[str, Any] = {"parent": parent.name, "referee": referee}
        if mutant is None:
            return MutantCase(parent.name, parent.digest, CORRECT, parent.effort, labels=labels, original=parent)
        labels |= {"kernel": mutant.kernel, "edit": mutant.kind}
        if mutant.bug:
            labels |= {"twin": parent.name, **mutant.bug.model_dump(mode="json")}
        planted = mutant.kind if mutant.bug else CORRECT if referee else None
        original = replace(parent, edits=tuple(Edit(str(path), *edit) for edit in mutant.edits))
        source = digest(parent.digest, self._catalogue.files[mutant.file], mutant.edits)
        return MutantCase(mutant.name, source, planted, parent.effort, labels=labels, original=original)
