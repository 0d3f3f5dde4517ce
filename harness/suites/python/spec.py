"""A suite.toml that describes Python cases."""

from typing import Annotated

from pydantic import Field

from ...inputs import OneOrMany, Spec, Variable
from ..expectation import Expectation, Globs


class Upstream(Spec):
    """Someone else's repository, at a pinned commit. Paths in the suite are then below its checkout."""

    url: str
    commit: str = Field(pattern=r"^[0-9a-f]{40}$")
    folders: Annotated[tuple[str, ...], OneOrMany] = ()  # the only ones to check out


class SuiteSpec(Spec):
    name: str | None = None  # by default the folder's, or the file's if it is not suite.toml
    description: str = ""
    upstream: Upstream | None = None
    folder: str = "."  # where the cases are; their names are below it
    exclude: Globs = ()  # files that are not cases
    python_path: Annotated[tuple[str, ...], OneOrMany] = ()
    pytest_args: Annotated[tuple[str, ...], OneOrMany] = ()
    preload: Annotated[tuple[str, ...], OneOrMany] = ()  # modules that are safe to import before a fork
    requires: Annotated[tuple[str, ...], OneOrMany] = ()  # packages whose versions are part of each case's identity
    environment: dict[str, Variable] = {}
    cpu_environment: dict[str, Variable] = {}  # added to that on a CPU
    cache_variables: Annotated[tuple[str, ...], OneOrMany] = ()  # each is pointed at a folder that the campaign owns
    gpu_only: Globs = ()  # cases that cannot run under the interpreter
    redirect_cuda: bool = True  # on a CPU: send device="cuda" there, and run each of a tuner's configs once
    planted: dict[str, str] = {}  # case glob: the kind of bug in it, or "none"; the first match counts
    twin_suffix: str | None = None  # With "_fixed", NAME_fixed.py is the correct twin of the bug in NAME.py.
    expected: tuple[Expectation, ...] = ()
