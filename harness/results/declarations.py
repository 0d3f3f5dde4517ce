"""What a campaign's manifest says of each config: its tool's traits, its factors and its Python."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from .traits import FactorRole, ToolTraits

BASELINE = "baseline"  # The tool column holds this where a case ran under no tool.

Session = Mapping[str, Any]


class StoredConfig(NamedTuple):
    """What the rows of a config say of it."""

    suite: str
    name: str
    tool: str
    digest: str
    levels: Mapping[str, str]
    gives_verdicts: bool


@dataclass(frozen=True)
class DeclaredFactor:
    role: FactorRole = "ablation"
    levels: tuple[str, ...] = ()  # They are in the declared order. An imported file may not give one.
    default: str | None = None  # The tool gets this level unless a config names another.
    meaning: str = ""


@dataclass(frozen=True)
class Declaration:
    traits: ToolTraits
    factors: Mapping[str, DeclaredFactor]
    versions: Mapping[str, str] = field(default_factory=dict)  # These are of "python" and of its packages.
    environment: Mapping[str, str] = field(default_factory=dict)
    release: str = ""  # This version of kerneltrials measured it.


def declared(config: StoredConfig, sessions: Sequence[Session]) -> Declaration | None:
    """Return the newest session's word on a config. Two configs may have one name, so the digest decides."""
    for session in reversed(sessions):
        entry = session.get("configs", {}).get(f"{config.suite}/{config.name}", {})
        if "traits" in entry and (entry.get("digest") or "") == config.digest:
            python = entry.get("python") or {}
            versions = {"python": python.get("version"), **python.get("packages", {})}
            return Declaration(
                ToolTraits(**_known(ToolTraits, entry["traits"])),
                {name: _factor(entry.get("factors", {}).get(name, {})) for name in config.levels},
                {name: version for name, version in versions.items() if version},
                entry.get("environment", {}),
                session.get("versions", {}).get("kerneltrials", ""),
            )
    return None


def _factor(entry: Mapping[str, Any]) -> DeclaredFactor:
    return DeclaredFactor(**_known(DeclaredFactor, entry))


def _known(kind: type[ToolTraits | DeclaredFactor], entry: Mapping[str, Any]) -> dict[str, Any]:
    """A later release may add fields without a new format."""
    names = {each.name for each in fields(kind)}
    return {name: tuple(value) if isinstance(value, list) else value for name, value in entry.items() if name in names}
