"""A loopback mirror of Lean's releases, and archives made from the Lean that runs the tests."""

import contextlib
import io
import os
import platform
import sys
import tarfile
import threading
from compression import zstd
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from leanscaffold.lean.toolchain.releases import get_platform_suffix

RELEASE_PLATFORM = get_platform_suffix(sys.platform, platform.machine())
RELEASE_NAME = f"lean-4.33.0-{RELEASE_PLATFORM}"
FASTEST_COMPRESSION_LEVEL = zstd.CompressionParameter.compression_level.bounds()[0]


class Mirror(ThreadingHTTPServer):
    """Serves `archives` with support for `Range`. As a proxy, it records the host and refuses the connection."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), MirrorHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.archives = {}
        self.requested_offsets = []
        self.proxied_hosts = []
        self.disconnect_offset = None
        self.supports_ranges = True
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def add_release(self, archive, version="4.33.0"):
        self.archives[f"/v{version}/lean-{version}-{RELEASE_PLATFORM}.tar.zst"] = archive

    def __exit__(self, *exception_info):
        self.shutdown()
        self.server_close()


class MirrorHandler(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.server.proxied_hosts.append(self.path.partition(":")[0])
        self.send_error(403)

    def do_GET(self):
        offset = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").removesuffix("-"))
        self.server.requested_offsets.append(offset)
        if (archive := self.server.archives.get(self.path)) is None:
            return self.send_error(404)
        size, offset = archive.stat().st_size, offset if self.server.supports_ranges else 0
        if offset >= size:
            return self.send_error(416)
        self.send_response(206 if offset else 200)
        self.send_header("Content-Length", str(size - offset))
        self.end_headers()
        byte_count = (self.server.disconnect_offset or size) - offset
        with archive.open("rb") as stream, contextlib.suppress(ConnectionError):
            return byte_count > 0 and self.connection.sendfile(stream, offset, byte_count)

    def log_message(self, *arguments):
        pass


def is_needed_to_run_lean(name):
    """Select the files with which `lean --version` runs."""
    is_library = name.startswith("lib/") and name.count("/") <= 2 and (".so" in name or ".dylib" in name)
    return is_library or name in ("bin/lean", "bin/lake", "lib/lean/Init.olean")


def is_needed_for_report(name):
    """Select all but sources, editor data and Lean's static libraries. The C compiler is needed for the probe."""
    unneeded_prefixes = (".", "src/", "share/", "conda-meta/", "lib/lean/Lake/", "lib/lean/libLean.a")
    return not name.startswith(unneeded_prefixes) and not name.endswith(".ilean")


def create_lean_archive(installation_directory, archive, is_needed):
    with tarfile.open(
        archive, "w:zst", level=FASTEST_COMPRESSION_LEVEL, copybufsize=2**20, format=tarfile.GNU_FORMAT
    ) as tar:
        for directory, _, file_names in installation_directory.walk():
            for path in (directory / file_name for file_name in file_names):
                name = path.relative_to(installation_directory).as_posix()
                if is_needed(name) and not (path.is_symlink() and path.readlink().is_absolute()):
                    tar.add(path, f"{RELEASE_NAME}/{name}", recursive=False)
    return archive


def make_tar(*members):
    """Return an uncompressed tar file. A member is a name, or a name with a link type and a link target."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.GNU_FORMAT) as tar:
        for member in members:
            if isinstance(member, str):
                info = tarfile.TarInfo(member)
                info.size = 4096
                tar.addfile(info, io.BytesIO(os.urandom(info.size)))
            else:
                info = tarfile.TarInfo(member[0])
                info.type, info.linkname = member[1:]
                tar.addfile(info)
    return buffer.getvalue()
