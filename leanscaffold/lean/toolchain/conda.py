"""Install a conda-forge package into a directory of the user cache."""

import shutil
import threading
from collections.abc import Coroutine
from pathlib import Path
lazy import asyncio

lazy import rattler
lazy from rattler import exceptions
lazy from rattler.install import InstallerReporter

from leanscaffold.cache import entry
from leanscaffold.errors import EnvironmentFailure
from leanscaffold.progress import Progress


def install_conda_package(match_spec: str, prefix: Path, display_name: str, progress: Progress) -> None:
    """Install the package `match_spec` and its dependencies into `prefix`, unless they are installed."""
    with entry.lock_entry(prefix, progress):
        if entry.is_complete(prefix):
            return
        # Conda writes `prefix` into the binaries, so they cannot be installed elsewhere and then moved.
        shutil.rmtree(prefix, ignore_errors=True)
        try:
            _run_in_new_thread(_solve_and_install(match_spec, prefix, display_name, progress))
            entry.mark_complete(prefix)
        except BaseException:
            shutil.rmtree(prefix, ignore_errors=True)
            raise


def _run_in_new_thread(coroutine: Coroutine[None, None, None]) -> None:
    """Run `coroutine` on an event loop of its own, since the calling thread can already be running one."""
    loop = asyncio.new_event_loop()
    loop_thread = threading.Thread(target=loop.run_forever, daemon=True)
    loop_thread.start()
    future = asyncio.run_coroutine_threadsafe(coroutine, loop)
    try:
        future.result()
    finally:
        future.cancel()
        loop.call_soon_threadsafe(loop.stop)
        loop_thread.join()
        loop.close()


async def _solve_and_install(match_spec: str, prefix: Path, display_name: str, progress: Progress) -> None:
    download_directory = prefix / ".downloads"
    progress.report_step(f"Looking up {display_name} on conda-forge")
    try:
        package_records = await rattler.solve(
            ["conda-forge"],
            [match_spec],
            gateway=rattler.Gateway(cache_dir=download_directory / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        total_bytes = sum(record.size or 0 for record in package_records)
        reporter = _make_reporter(f"Installing {display_name} from conda-forge (once)", total_bytes, progress)
        await rattler.install(
            package_records, prefix, cache_dir=download_directory / "packages", show_progress=False, reporter=reporter
        )
    except exceptions.SolverError as error:
        raise EnvironmentFailure(f"conda-forge has no {display_name} for this system") from error
    except (exceptions.GatewayError, exceptions.InstallerError, exceptions.IoError) as error:
        raise EnvironmentFailure(f"could not install {display_name} from conda-forge: {error}") from error
    shutil.rmtree(download_directory)


def _make_reporter(label: str, total_bytes: int, progress: Progress) -> InstallerReporter:
    received_bytes: dict[int, int] = {}

    class DownloadReporter(InstallerReporter):
        def on_populate_cache_start(self, operation: int, package_name: str) -> int:
            return operation

        def on_download_start(self, cache_entry: int) -> int:
            return cache_entry

        def on_download_progress(self, download_idx: int, received: int, total: int | None) -> None:
            received_bytes[download_idx] = received
            progress.report_step(label, sum(received_bytes.values()), total_bytes)

    return DownloadReporter()  # type: ignore[abstract]  # the other callbacks do nothing by default
