"""Install and remove the git pre-commit hook."""

import json
import os
import re
import shlex
import sys
import zlib
from pathlib import Path

from leanscaffold.errors import InputError
from leanscaffold.util.files import write_atomically
from leanscaffold.util.templates import render_template
from leanscaffold.vcs.repository import Repository

_PREVIOUS_HOOK_FILE = "pre-commit.before-leanscaffold"
_CHECKSUM_PREFIX = b"# checksum "
_WORKSPACES_LINE = re.compile(rb"^# leanscaffold workspaces: (\[.*\])\r?$", re.MULTILINE)
# A hook manager selects its hooks by the script's path, so under another name it would silently do nothing.
_OWN_PATH_REFERENCE = re.compile(rb"\$\{?0|BASH_SOURCE|__FILE__|__file__|argv\[0\]")


class PreCommitHook:
    """One script serves every workspace of a repository. An existing hook is renamed, and runs first."""

    def __init__(self, root: Path) -> None:
        repository = Repository.require_enclosing(root, "the hook")
        self.path = repository.get_hooks_directory() / "pre-commit"
        self.previous_path = self.path.with_name(_PREVIOUS_HOOK_FILE)
        self._workspace = repository.prefix.rstrip("/") or "."
        self._content = self.path.read_bytes() if self.path.is_file() else b""
        match = _WORKSPACES_LINE.search(self._content)
        if match and self._content != _append_checksum(self._content.rpartition(_CHECKSUM_PREFIX)[0]):
            raise self._make_conflict_error("this hook was edited after leanscaffold wrote it; nothing was changed")
        self._workspaces: list[str] = json.loads(match[1]) if match else []

    def add_workspace(self) -> bool:
        """Make the hook lint this workspace. Return False if it already does."""
        workspaces = sorted({*self._workspaces, self._workspace})
        if self._workspaces or not os.path.lexists(self.path):
            return self._write_script(workspaces)
        if os.path.lexists(self.previous_path) or _OWN_PATH_REFERENCE.search(self._content):
            raise self._make_conflict_error("another hook is here, and cannot be moved safely; nothing was changed")
        self.path.rename(self.previous_path)
        try:
            return self._write_script(workspaces)
        except BaseException:
            self.previous_path.replace(self.path)
            raise

    def remove_workspace(self) -> bool:
        """Stop linting this workspace, and remove the hook if it was the last. Return False if it was not listed."""
        if self._workspace not in self._workspaces:
            return False
        if other_workspaces := [name for name in self._workspaces if name != self._workspace]:
            return self._write_script(other_workspaces)
        if os.path.lexists(self.previous_path):
            self.previous_path.replace(self.path)
        else:
            self.path.unlink()
        return True

    def _write_script(self, workspaces: list[str]) -> bool:
        script = _render_script(workspaces)
        if script != self._content:
            write_atomically(self.path, script)
        self.path.chmod(0o755)
        return script != self._content

    def _make_conflict_error(self, message: str) -> InputError:
        command = f"leanscaffold lint --staged --dir {shlex.quote(self._workspace)}"
        hint = f"Add `{command}` to it. With the pre-commit framework, use the hook `leanscaffold-lint`."
        return InputError(message, file=str(self.path), hint=hint)


def _render_script(workspaces: list[str]) -> bytes:
    script = render_template(
        "hook/pre-commit.jinja",
        python=shlex.quote(sys.executable),
        workspaces_json=json.dumps(workspaces),
        workspace_arguments=shlex.join(workspaces),
        previous_hook_file=_PREVIOUS_HOOK_FILE,
    )
    return _append_checksum(os.fsencode(script))


def _append_checksum(script: bytes) -> bytes:
    """Append the last line, with which any release can detect an edit to `script`."""
    return script + _CHECKSUM_PREFIX + b"%08x\n" % zlib.crc32(script)
