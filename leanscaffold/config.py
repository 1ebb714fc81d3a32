"""The settings of a run, and the context that carries them to every layer."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from leanscaffold.progress import Progress

API_KEY_VARIABLE = "PROVE2ME_API_KEY"


@dataclass(frozen=True, kw_only=True)
class Config:
    """Settings that do not belong to one workspace. `Config.from_environment()` gives those of the CLI."""

    cache_directory: Path
    """The absolute path of the cache that workspaces share. It is safe to delete."""
    offline: bool = False
    """Forbid every download."""
    jobs: int | None = None
    """The number of concurrent Lean processes. None derives it from the cores and the free memory."""
    timeout: float | None = None
    """The time limit for each module, in seconds."""
    sandbox: bool | None = None
    """True requires the sandbox, and False disables it. None uses it if bubblewrap works."""
    api_key: str | None = field(default=None, repr=False)
    """The Prove2Me API key. It is sent to Prove2Me only."""
    environment: frozendict[str, str] = field(default=frozendict(), repr=False)
    """The environment variables that leanscaffold reads, and from which it filters those of Lake and Lean."""

    @classmethod
    def from_environment(cls, **overrides: Any) -> Self:
        """Read the settings from a snapshot of `os.environ`. Each keyword argument replaces one field."""
        variables = dict(os.environ)
        api_key = variables.pop(API_KEY_VARIABLE, "").strip() or None
        cache_root = Path(variables.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute()
        fields: dict[str, Any] = {
            "cache_directory": cache_root / "leanscaffold",
            "api_key": api_key,
            "environment": frozendict(variables),
        }
        return cls(**{**fields, **overrides})


@dataclass(frozen=True)
class Context:
    """The settings of a run, with the listener for its progress."""

    config: Config
    progress: Progress = field(default_factory=Progress)
