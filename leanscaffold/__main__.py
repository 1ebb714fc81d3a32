"""The entry point."""

import gc
import os
import sys

lazy from leanscaffold.cli.main import run_cli


def main() -> None:
    if not sys.flags.utf8_mode:  # Lean's files and their names are UTF-8 in every locale.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    # A run allocates up to millions of objects and almost no garbage, so collections would take much of its time.
    gc.set_threshold(1_000_000, 20, 20)
    try:
        run_cli()
    finally:
        gc.freeze()  # skips the collection at exit


if __name__ == "__main__":
    main()
