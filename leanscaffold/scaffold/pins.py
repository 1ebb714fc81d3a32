"""Resolve the Lean and Mathlib versions that a workspace pins."""

from copy import replace

import msgspec

from leanscaffold.config import Context
from leanscaffold.errors import InputError
from leanscaffold.layout import MANIFEST_FILE
from leanscaffold.vcs import remote
from leanscaffold.workspace import toolchain_file
from leanscaffold.workspace.environments import DEFAULT_MATHLIB, MATHLIB_URL
from leanscaffold.workspace.pins import (
    Pins,
    is_same_commit,
    normalize_repository_url,
    read_mathlib_pins,
    validate_toolchain_name,
)


class PinOptions(msgspec.Struct, frozen=True, kw_only=True):
    """The options of `init` that select versions."""

    mathlib: str | None = None
    mathlib_url: str | None = None
    no_mathlib: bool = False
    toolchain: str | None = None


def resolve_pins(
    options: PinOptions,
    *,
    stated_mathlib_commit: str | None = None,
    stated_toolchain: str | None = None,
    existing_pins: Pins | None = None,
    context: Context,
) -> Pins:
    """Return the pins for sources that state these versions. `options` override them, but not `existing_pins`."""
    if options.no_mathlib and (options.mathlib or options.mathlib_url):
        raise InputError("--no-mathlib contradicts --mathlib and --mathlib-url")
    toolchain = options.toolchain and validate_toolchain_name(options.toolchain)
    if existing_pins:
        _validate_against_existing(existing_pins, options, toolchain, stated_mathlib_commit, context)
        return existing_pins
    preferred_toolchain = toolchain or (stated_toolchain and validate_toolchain_name(stated_toolchain))
    if options.no_mathlib:
        return Pins(preferred_toolchain or toolchain_file.get_full_toolchain_name(toolchain_file.TESTED_VERSION))

    url = _make_absolute_url(options.mathlib_url) if options.mathlib_url else MATHLIB_URL
    if revision := options.mathlib or stated_mathlib_commit:
        pins = _read_required_pins(url, revision, preferred_toolchain, context)
    elif default_pins := read_mathlib_pins(url, DEFAULT_MATHLIB, None, context):
        pins = default_pins
        context.progress.report_notice(
            f"no source states a Mathlib commit, so this is Prove2Me's default environment: {_format_pins(pins)}"
        )
    else:
        pins = _read_required_pins(url, "HEAD", preferred_toolchain, context)
        context.progress.report_notice(
            f"no source states a Mathlib commit, so this is the head of {url}: {_format_pins(pins)}"
        )
    assert pins.mathlib
    if stated_mathlib_commit and not is_same_commit(stated_mathlib_commit, pins.mathlib):
        context.progress.report_notice(
            f"the sources are for Mathlib {stated_mathlib_commit}, but --mathlib pins {pins.mathlib[:7]}"
        )
    if toolchain and toolchain != pins.toolchain:
        context.progress.report_notice(
            f"this Mathlib was made for {pins.toolchain}; with {toolchain} it has to be built from source"
        )
    # `pins.packages` (Mathlib and its dependencies, for the manifest) is empty if the repository at `url` was
    # unreachable.
    if not pins.packages:
        context.progress.report_notice(f"{url} is unreachable, so `leanscaffold setup` will write {MANIFEST_FILE}")
    return replace(pins, toolchain=toolchain or pins.toolchain)


def _format_pins(pins: Pins) -> str:
    return f"Mathlib {(pins.mathlib or '')[:7]} ({pins.toolchain})"


def _make_absolute_url(url: str) -> str:
    """Resolve a local path, since Lake would resolve it relative to each workspace."""
    directory = remote.get_local_path(url)
    return str(directory.expanduser().resolve()) if directory and not url.startswith("file://") else url


def _read_required_pins(url: str, revision: str, toolchain: str | None, context: Context) -> Pins:
    pins = read_mathlib_pins(url, revision, toolchain, context)
    if pins is None:
        raise InputError(f"{url} has no commit {revision}", hint="Name the right one with --mathlib or --mathlib-url.")
    return pins


def _validate_against_existing(
    existing_pins: Pins, options: PinOptions, toolchain: str | None, stated_mathlib_commit: str | None, context: Context
) -> None:
    def make_error(requested: str, pinned: str) -> InputError:
        return InputError(
            f"{requested}, but this workspace is pinned to {pinned}",
            hint="One workspace holds one environment. Use --dir to start another.",
        )

    pinned = f"Mathlib {existing_pins.mathlib[:7]}" if existing_pins.mathlib else "no Mathlib"
    if toolchain and toolchain != toolchain_file.get_full_toolchain_name(existing_pins.toolchain):
        raise make_error(f"--toolchain requests {toolchain}", existing_pins.toolchain)
    if existing_pins.mathlib is None:
        if options.mathlib or options.mathlib_url:
            raise make_error("--mathlib and --mathlib-url request a Mathlib", pinned)
        if stated_mathlib_commit and not options.no_mathlib:
            context.progress.report_notice(
                f"the sources are for Mathlib {stated_mathlib_commit}, but this workspace has no Mathlib"
            )
    elif options.no_mathlib:
        raise make_error("--no-mathlib requests no Mathlib", pinned)
    elif options.mathlib_url and normalize_repository_url(options.mathlib_url) != normalize_repository_url(
        existing_pins.mathlib_url
    ):
        raise make_error(f"--mathlib-url requests {options.mathlib_url}", existing_pins.mathlib_url)
    elif options.mathlib:
        requested = options.mathlib
        if not remote.is_hash(requested.lower()):
            requested = (
                _read_required_pins(existing_pins.mathlib_url, requested, existing_pins.toolchain, context).mathlib
                or ""
            )
        if not is_same_commit(requested, existing_pins.mathlib):
            raise make_error(f"--mathlib requests {options.mathlib}", pinned)
    elif stated_mathlib_commit and not is_same_commit(stated_mathlib_commit, existing_pins.mathlib):
        raise make_error(f"the sources are for Mathlib {stated_mathlib_commit}", pinned)
