"""Find the user's Prove2Me API key in the locations that the platform's own tools use."""

import contextlib
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from leanscaffold.config import API_KEY_VARIABLE, Config
from leanscaffold.library.http import FetchError


@dataclass(frozen=True)
class ApiKey:
    secret: str = field(repr=False)
    location: str  # the variable or file that holds it, for messages


class _CredentialsFile(msgspec.Struct):
    api_key: str | None = None
    api_key_expires_at: object = None


def find_api_key(root: Path | None, config: Config) -> ApiKey | None:
    """Return the first unexpired key, or else the first expired one. `root` is the workspace, if there is one."""
    if config.api_key:
        return ApiKey(config.api_key, API_KEY_VARIABLE)
    platform_workspace = config.environment.get("PROVE2ME_WORKSPACE")
    home = Path(config.environment.get("HOME") or Path.home())
    directories = (root, platform_workspace and Path(platform_workspace).expanduser(), home / "prove2me_workspace")
    expired_key, first_error = None, ""
    for path in (directory / "credentials.json" for directory in directories if directory):
        if not path.is_file():
            continue
        try:
            credentials = msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=_CredentialsFile)
        except OSError, ValueError, msgspec.DecodeError:
            first_error = first_error or f"{path} cannot be read as JSON with an `api_key`"
            continue
        if not credentials.api_key:
            # A legacy `refresh_token` rotates on each use, which would invalidate it for the user's other tools.
            first_error = first_error or f"{path} has no `api_key`; create one in your Prove2Me account menu"
        elif _is_expired(credentials.api_key_expires_at):
            expired_key = expired_key or ApiKey(credentials.api_key.strip(), str(path))
        else:
            return ApiKey(credentials.api_key.strip(), str(path))
    if first_error and not expired_key:
        raise FetchError(first_error)
    return expired_key


def _is_expired(expires_at: object) -> bool:
    """Return whether `expires_at`, a Unix or ISO 8601 timestamp, is in the past."""
    if isinstance(expires_at, int | float):
        return expires_at < datetime.now(UTC).timestamp()
    with contextlib.suppress(ValueError):
        timestamp = datetime.fromisoformat(str(expires_at))
        return timestamp.replace(tzinfo=timestamp.tzinfo or UTC) < datetime.now(UTC)
    return False
