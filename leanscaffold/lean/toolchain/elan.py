"""Use the toolchains of elan, Lean's version manager, whether or not it is on PATH."""

import contextlib
from pathlib import Path

import msgspec
lazy import tomli

from leanscaffold.config import Config, Context
from leanscaffold.errors import EnvironmentFailure
from leanscaffold.lean.toolchain.identity import find_program, is_toolchain, run_program
from leanscaffold.workspace import toolchain_file


def get_elan_home(config: Config) -> Path | None:
    """Return `$ELAN_HOME` or `~/.elan`, or None if `config.environment` names neither."""
    variables = config.environment
    if elan_home := variables.get("ELAN_HOME"):
        return Path(elan_home).absolute()
    home = variables.get("USERPROFILE") or variables.get("HOME")
    return Path(home, ".elan") if home else None


def find_elan_for_proxy(lake: Path) -> Path | None:
    """Return the elan of which `lake` is a link or a copy, or None if it is a real Lake."""
    elan = find_program(lake.resolve().parent, "elan")
    return elan if elan and elan.stat().st_size == lake.stat().st_size else None


def get_fixed_toolchain_name(pin: str | None) -> str | None:
    """Return elan's name for `pin`, or None if it depends on a channel, a default or the working directory."""
    if pin is None or toolchain_file.is_channel(pin) or pin.startswith("."):
        return None
    return toolchain_file.get_full_toolchain_name(pin)


def find_installed_toolchain(name: str, config: Config) -> Path | None:
    """Return the prefix of the toolchain `name` if elan has installed it. This does not run elan."""
    if Path(name).is_absolute():
        prefix = Path(name)
    elif home := get_elan_home(config):
        prefix = home / "toolchains" / name.replace("/", "--").replace(":", "---")
    else:
        return None
    return prefix if is_toolchain(prefix) else None


def find_active_toolchain(elan: Path, root: Path, pin: str | None, config: Config) -> Path | None:
    """Return the prefix of the installed toolchain that elan selects in `root`, without using the network."""
    try:
        state = msgspec.json.decode(run_program(elan, "dump-state", "--no-net", directory=root, config=config))
        name = (state["toolchains"]["resolved_active"] or {}).get("cached")
    except EnvironmentFailure:  # An old elan, such as Debian's, has no `dump-state`.
        name = pin or _read_default_toolchain(config)
    if not name:
        return None
    full_name = toolchain_file.get_full_toolchain_name(name)
    return find_installed_toolchain(full_name, config) or find_installed_toolchain(name, config)


def _read_default_toolchain(config: Config) -> str | None:
    if home := get_elan_home(config):
        with contextlib.suppress(OSError, ValueError):
            return str(tomli.loads((home / "settings.toml").read_text()).get("default_toolchain", ""))
    return None


def install_with_elan(elan: Path, root: Path, pin: str | None, context: Context) -> Path:
    """Install `pin` with elan, and return the prefix. `elan override` does not apply to a named toolchain."""
    name = get_fixed_toolchain_name(pin)
    if name:
        context.progress.report_step(f"Installing {name} with elan")
    arguments = [f"+{name}", "--print-prefix"] if name else ["--print-prefix"]
    return Path(run_program(elan.with_stem("lean"), *arguments, directory=root, config=context.config))
