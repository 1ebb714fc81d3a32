"""The bubblewrap command lines under which Lake, Lean and Mathlib's cache tool run."""

import os
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from leanscaffold.cache.paths import resolve_shared_checkout
from leanscaffold.errors import InputError
from leanscaffold.layout import MANIFEST_FILE, OVERRIDES_FILE, PACKAGES_DIRECTORY, find_lakefile
from leanscaffold.vcs.command import run_git
from leanscaffold.vcs.tracked import find_repository_root
from leanscaffold.workspace.manifest import Manifest, read_effective_manifest
from leanscaffold.workspace.requirements import read_requirements

type CommandPrefix = tuple[str, ...]  # runs the arguments that follow it in a sandbox

WORKSPACE_LOCK_NAME = "leanscaffold"  # of the workspace's lock in `.lake`
_SYSTEM_PATHS = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"),
    *("/etc/ld.so.cache", "/etc/alternatives", "/etc/localtime", "/etc/passwd", "/etc/group"),
)
_NETWORK_PATHS = (
    *("/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf"),
    *("/etc/ssl", "/etc/pki/tls", "/etc/pki/ca-trust", "/etc/ca-certificates"),
)
_CERTIFICATE_VARIABLES = ("CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH")
# What Lake or leanscaffold read in `.lake`. A module may write anything else there.
_LAKE_DIRECTORIES = ("build", "config", "packages")
_LAKE_FILES = (
    Path(OVERRIDES_FILE).name,
    "lakefile.olean",
    "lakefile.olean.trace",
    ".gitignore",
    f".{WORKSPACE_LOCK_NAME}.lock",
)


def find_sandbox_error(bubblewrap: Path, root: Path) -> str | None:
    """Return why `bubblewrap` does not work on this machine, or None if it does."""
    command = [*_make_base_command(bubblewrap, root), "/bin/sh", "-c", ":"]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    return (result.stderr.strip() or f"exit code {result.returncode}") if result.returncode else None


@dataclass(frozen=True)
class Sandbox:
    """The mounts and namespaces in which the programs of one workspace run."""

    bubblewrap: Path
    root: Path
    program_paths: tuple[Path, ...]  # Lean, and the programs that were compiled for it
    distrusts_lakefiles: bool  # `--sandbox`: the lakefiles are not trusted with the network or the user's files either
    build_directories: tuple[Path, ...] = ()  # those outside `.lake`
    custom_target_packages: tuple[Path, ...] = ()  # those whose custom targets may write beside their sources
    source_paths: tuple[Path, ...] = ()  # sources outside the packages

    @cached_property
    def _manifest(self) -> Manifest:
        return read_effective_manifest(self.root) or Manifest(read_requirements(self.root).packages)

    @cached_property
    def _package_directories(self) -> list[Path]:
        """The workspace and its path dependencies. The manifest is untrusted, so each needs a lakefile."""
        directories = {(self.root / p.dir).resolve() for p in self._manifest.packages if p.type == "path"}
        return sorted({self.root, *(d for d in directories if find_lakefile(d) and ".lake" not in d.parts[-4:])})

    @cached_property
    def _packages_directory(self) -> Path | None:
        directory = (self.root / self._manifest.packages_directory).resolve()
        has_checkouts = any(package.type == "git" for package in self._manifest.packages)
        return (
            directory
            if has_checkouts and (directory.is_relative_to(self.root) or not self.distrusts_lakefiles)
            else None
        )

    def _list_checkouts(self) -> list[Path]:
        directory = self._packages_directory
        return [directory / p.directory_name for p in self._manifest.packages if p.type == "git"] if directory else []

    @cached_property
    def _source_mounts(self) -> list[str]:
        """Read-only mounts of the sources and compiled files, with the secrets beside them masked."""
        source_roots = set(self._package_directories)
        repository = None if self.distrusts_lakefiles else find_repository_root(self.root)
        if repository and not Path.home().is_relative_to(repository):
            source_roots.add(repository)
        mounts = []
        for source_root in sorted(source_roots):
            mounts += [*_bind_read_only([source_root]), *_mask_secrets(source_root)]
        checkouts = self._list_checkouts()
        shared_checkouts = sorted({path for checkout in checkouts if (path := resolve_shared_checkout(checkout))})
        local_checkouts = [checkout for checkout in checkouts if not checkout.is_symlink()]
        return [
            *mounts,
            *_bind_read_only([*shared_checkouts, *local_checkouts, *self.build_directories, *self.source_paths]),
        ]

    def make_lake_command_prefix(
        self, readable_paths: Iterable[Path] = (), writable_paths: Iterable[Path] = ()
    ) -> CommandPrefix:
        """Return the command prefix for Lake, which runs the code of lakefiles and writes the build directories."""
        is_permissive = not self.distrusts_lakefiles and bool(self._manifest.packages or self.custom_target_packages)
        if is_permissive:  # cloning needs the user's git settings, and custom targets need the machine's tools
            command = [*_make_isolation_command(self.bubblewrap, self.root), "--share-net", "--ro-bind", "/", "/"]
            command += ["--proc", "/proc", "--dev", "/dev", "--setenv", "TMPDIR", "/dev/shm"]
        else:
            command = [
                *_make_base_command(self.bubblewrap, self.root),
                *_bind_read_only(self.program_paths),
                *self._source_mounts,
            ]
        if not (self.root / MANIFEST_FILE).exists():  # Lake has to add that file
            child_paths = [child_path for child_path in self.root.iterdir() if not child_path.is_symlink()]
            command += [*_bind_writable([self.root]), *_bind_read_only(child_paths)]
            command += () if is_permissive else _mask_secrets(self.root)
        for package in () if self.distrusts_lakefiles else self.custom_target_packages:
            command += [*_bind_writable([package]), *_bind_read_only(package.glob(".*"))]
        command += _bind_writable(
            [*(package / ".lake" for package in self._package_directories), *self.build_directories]
        )
        if self._packages_directory and is_permissive:
            command += _bind_writable([self._packages_directory])
        elif self._packages_directory:
            # `.git` stays read-only: git also runs outside the sandbox, and uses the hooks and settings there.
            checkouts = [path for path in self._list_checkouts() if path.is_dir() and not path.is_symlink()]
            command += [*_bind_read_only([self._packages_directory]), *_bind_writable(checkouts)]
            command += _bind_read_only(checkout / ".git" for checkout in checkouts)
        # Lake before v4.30 compiles a dependency's lakefile into its checkout, and a shared one is read-only.
        for checkout in self._list_checkouts():
            if checkout.is_symlink() and (shared_config_directory := checkout.resolve() / ".lake" / "config").is_dir():
                (workspace_config_directory := self.root / ".lake" / "config" / f"shared-{checkout.name}").mkdir(
                    parents=True, exist_ok=True
                )
                command += (
                    []
                    if workspace_config_directory.is_symlink()
                    else ["--bind", str(workspace_config_directory), str(shared_config_directory)]
                )
        return (
            *command,
            *_bind_read_only(readable_paths),
            *_bind_writable(writable_paths),
            "--chdir",
            str(self.root),
            "--",
        )

    def make_module_command_prefix(self, output_directory: Path, *, can_write_lake_directory: bool) -> CommandPrefix:
        """Return the command prefix for one module's code. It can write no source, compiled file or setting."""
        lake_directory = self.root / ".lake"
        for name in _LAKE_DIRECTORIES:
            (lake_directory / name).mkdir(parents=True, exist_ok=True)
        read_only_paths = [lake_directory / name for name in (*_LAKE_DIRECTORIES, *_LAKE_FILES)]
        read_only_paths += [*self.build_directories, *filter(None, [self._packages_directory])]
        command = [
            *_make_base_command(self.bubblewrap, self.root),
            *_bind_read_only(self.program_paths),
            *self._source_mounts,
        ]
        command += (
            [*_bind_writable([lake_directory]), *_bind_read_only(read_only_paths)] if can_write_lake_directory else []
        )
        return (*command, *_bind_writable([output_directory]), "--chdir", str(self.root), "--")

    def make_read_only_command_prefix(self, readable_paths: Iterable[Path] = ()) -> CommandPrefix:
        """Return the command prefix for a program that only reads compiled files."""
        command = [
            *_make_base_command(self.bubblewrap, self.root),
            *_bind_read_only(self.program_paths),
            *self._source_mounts,
        ]
        return (*command, *_bind_read_only(readable_paths), "--chdir", str(self.root), "--")

    def make_worker_command_prefix(self, readable_paths: Iterable[Path], temp_directory: Path) -> CommandPrefix:
        """Return the command prefix for a process that forks workers. They share no writable path."""
        command = [*self.make_read_only_command_prefix(readable_paths)[:-1], "--setenv", "TMPDIR", str(temp_directory)]
        command += ["--remount-ro", "/tmp", "--remount-ro", "/dev", "--remount-ro", "/"]
        # A process cannot map user 0 into a nested namespace without a capability.
        return (
            *command,
            "--unshare-user",
            "--cap-drop",
            "ALL",
            "--uid",
            str(os.getuid() or 1000),
            "--gid",
            str(os.getgid() or 1000),
            "--",
        )


def make_download_command_prefix(
    bubblewrap: Path, shared_checkout: Path, lean_prefix: Path, environment_variables: Mapping[str, str]
) -> CommandPrefix:
    """Return the command prefix for Mathlib's cache tool, with the network and only Lean and `shared_checkout`."""
    certificates = [
        Path(environment_variables[name]).absolute()
        for name in _CERTIFICATE_VARIABLES
        if environment_variables.get(name)
    ]
    certificates += [link.resolve() for path in certificates for link in path.glob("*") if link.is_symlink()]
    command = [
        *_make_base_command(bubblewrap, shared_checkout),
        "--share-net",
        *_bind_read_only(map(Path, _NETWORK_PATHS)),
    ]
    for path in certificates:
        if not any(path.is_relative_to(mounted) for mounted in (*_SYSTEM_PATHS, *_NETWORK_PATHS)):
            command += _bind_read_only([path])
        command += _bind_read_only([path.resolve()])
    command += _bind_read_only([lean_prefix, shared_checkout])
    packages_directory = shared_checkout / PACKAGES_DIRECTORY
    checkouts = sorted(packages_directory.glob("[!.]*"))
    command += _bind_writable([shared_checkout / "built", shared_checkout / ".lake"])
    command += [*_bind_read_only([packages_directory]), *_bind_writable(checkouts)]
    command += _bind_read_only(checkout / ".git" for checkout in checkouts)
    return (*command, "--chdir", str(shared_checkout), "--")


def _make_isolation_command(bubblewrap: Path, root: Path) -> list[str]:
    command = [str(bubblewrap), "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    if os.getuid():
        return [*command, "--unshare-all"]
    # The superuser still ignores file modes, as outside. A user namespace would hide the owner of another user's files.
    namespaces = ["--unshare-ipc", "--unshare-pid", "--unshare-net", "--unshare-uts"]
    return [*command, "--cap-add", "CAP_DAC_OVERRIDE", *(namespaces if root.stat().st_uid else ["--unshare-all"])]


def _make_base_command(bubblewrap: Path, root: Path) -> list[str]:
    command = [*_make_isolation_command(bubblewrap, root), "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    return [
        *command,
        *_bind_read_only(map(Path, _SYSTEM_PATHS)),
        "--setenv",
        "HOME",
        "/tmp",
        "--setenv",
        "TMPDIR",
        "/tmp",
    ]


def _bind_read_only(paths: Iterable[Path]) -> Iterator[str]:
    for path in paths:
        yield from ("--ro-bind-try", str(path), str(path))


def _bind_writable(directories: Iterable[Path]) -> Iterator[str]:
    for directory in directories:
        if directory.is_symlink():
            message = "this is a symbolic link, and the sandbox does not make its target writable"
            raise InputError(message, file=str(directory), hint="Replace it with a directory, or pass --no-sandbox.")
        directory.mkdir(parents=True, exist_ok=True)
        yield from ("--bind", str(directory), str(directory))


def _mask_secrets(directory: Path) -> Iterator[str]:
    """Mask `credentials.json` and the hidden paths that git does not track, such as `.git` and `.env`."""
    child_paths = [
        child_path for child_path in directory.iterdir() if child_path.name != ".lake" and not child_path.is_symlink()
    ]
    hidden_paths = [child_path for child_path in child_paths if child_path.name.startswith(".")]
    if find_repository_root(directory) and any(child_path.name != ".git" for child_path in hidden_paths):
        ls_files_output = run_git(directory, "-c", "safe.directory=*", "ls-files", "-z", "--", ".*").stdout
        tracked_names = {os.fsdecode(path).partition("/")[0] for path in ls_files_output.split(b"\0")}
        hidden_paths = [child_path for child_path in hidden_paths if child_path.name not in tracked_names]
    for child_path in sorted(
        [*hidden_paths, *(child_path for child_path in child_paths if child_path.name.lower() == "credentials.json")]
    ):
        yield from ("--tmpfs", str(child_path), "--remount-ro") if child_path.is_dir() else ("--ro-bind", os.devnull)
        yield str(child_path)
