"""Find or install bubblewrap, the program that implements the sandbox."""

import os
import shutil
import sys
from pathlib import Path

from leanscaffold.cache import entry
from leanscaffold.cache.paths import DOWNLOADS_SUBDIRECTORY, TOOLS_SUBDIRECTORY
from leanscaffold.cache.store import DiskCache
from leanscaffold.config import Context
from leanscaffold.errors import EnvironmentFailure
lazy from leanscaffold.lean.toolchain.conda import install_conda_package

_RETRY_INTERVAL_SECONDS = 3600


def ensure_bubblewrap(context: Context) -> Path | None:
    """Return the path of `bwrap`: from PATH, from the user cache, or installed now from conda-forge.

    If none of these has it, give a notice and return None.
    """
    if program := shutil.which("bwrap", path=context.config.environment.get("PATH", os.defpath)):
        return Path(program)
    prefix = context.config.cache_directory / TOOLS_SUBDIRECTORY / "bubblewrap"
    if not entry.is_complete(prefix) and (reason := _install_bubblewrap(prefix, context)):
        context.progress.report_notice(f"the sandbox is unavailable: {reason}")
        return None
    entry.touch_entry(prefix)
    return prefix / "bin" / "bwrap"


def _install_bubblewrap(prefix: Path, context: Context) -> str | None:
    """Install bubblewrap into `prefix`. Return the reason if that is not possible."""
    if sys.platform != "linux":
        return "bubblewrap runs on Linux only"
    if context.config.offline:
        return "there is no `bwrap` on PATH, and --offline forbids downloading bubblewrap"
    # A failure is cached, or every run on a machine without a network would wait for the same timeout.
    failure_cache = DiskCache(context.config.cache_directory / DOWNLOADS_SUBDIRECTORY / "failures")
    if reason := failure_cache.load_value("bubblewrap", str, max_age=_RETRY_INTERVAL_SECONDS):
        return reason
    try:
        install_conda_package("bubblewrap", prefix, "bubblewrap", context.progress)
    except (EnvironmentFailure, OSError) as error:
        reason = f"there is no `bwrap` on PATH, and {error}"
        failure_cache.save_value("bubblewrap", reason)
    return reason
