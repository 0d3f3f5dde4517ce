"""An experiment's TOML file: suites x configs x repeats, with the user's own tools and factors."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from ..inputs import AnyCase, OneOrMany, Spec, Variable
from ..model import Device, Start
from ..suites.expectation import Expectation, Globs
from ..suites.names import shipped_name
from ..tools.wrapper import WrapperSpec


def _as_level(value: object) -> object:
    return ("on" if value else "off") if isinstance(value, bool) else value


def tool_key(text: str) -> str:
    """A tool is given by its file, or by its name in any letter case."""
    return text.strip() if is_tool_file(text) else text.strip().lower()


def is_tool_file(text: str) -> bool:
    return text.strip().endswith(".py") or "/" in text


def _by_shipped_name(sizes: dict[str, int]) -> dict[str, int]:
    return {shipped_name(suite): size for suite, size in sizes.items()}


Size = Annotated[int, Field(ge=1)]
Level = Annotated[str, BeforeValidator(_as_level)]


class ConfigSpec(Spec):
    tool: Annotated[str, AfterValidator(tool_key)] = "baseline"
    name: str | None = None  # by default the tool's, followed by each level that is given
    levels: dict[str, Annotated[tuple[Level, ...], OneOrMany, Field(min_length=1)]] = {}  # lists are crossed
    python: str | None = None  # This is an executable or an environment's folder.
    suites: Globs = ()  # by default, all that the tool and the levels suit
    devices: Annotated[tuple[Annotated[Device, AnyCase], ...], OneOrMany] = ()  # left out of the plan on others


class FactorSpec(Spec):
    levels: dict[str, dict[str, Variable]] = Field(min_length=1)  # the variables of each; the first is the default


class ExperimentSpec(Spec):
    description: str = ""
    include: Annotated[tuple[Annotated[str, AnyCase], ...], OneOrMany] = ()  # shipped experiments
    suites: Annotated[tuple[str, ...], OneOrMany] = ()  # names, or paths from this file
    select: dict[str, Annotated[tuple[str, ...], OneOrMany]] = {}  # by suite: its selections' names, or paths
    configs: tuple[ConfigSpec, ...] = ()  # by default the baseline, and one for each tool below
    repeats: int = Field(default=5, ge=1)
    timeout: float = Field(default=300, gt=0, allow_inf_nan=False)
    start: Annotated[Start, AnyCase] | None = None  # By default tests share sessions, and scripts start warm.
    sample: Size | Annotated[dict[str, Size], AfterValidator(_by_shipped_name)] | None = None  # It counts by suite.
    reference: str | None = None  # A report's ratios are over this config.
    device: Annotated[Device, AnyCase] | None = None
    seed: int | None = None
    minutes: float | None = None  # roughly how long it takes on one data-centre GPU
    environment: dict[str, Variable] = {}
    pass_environment: Annotated[tuple[str, ...], OneOrMany] = ()  # the caller's variables to let through, unrecorded
    tools: dict[str, WrapperSpec] = {}
    factors: dict[str, FactorSpec] = {}
    expected: tuple[Expectation, ...] = ()
