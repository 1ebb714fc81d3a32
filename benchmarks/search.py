"""Time the local index: its first import, searches, mission matching and updates.

Usage: python benchmarks/search.py [--rows N]

The rows are generated, with the fields and the approximate size of Formalpedia's, and Zipf-distributed words.
"""

import argparse
import itertools
import json
import os
import random
import string
import tempfile
import uuid
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from harness import LEANSCAFFOLD_COMMAND, print_heading
from init import measure_command

ROWS_PER_SHARD = 20_000
ROWS_PER_NAMESPACE = 10
RANDOM_GENERATOR = random.Random(0)
VOCABULARY = [
    "".join(RANDOM_GENERATOR.choices(string.ascii_lowercase, k=RANDOM_GENERATOR.randint(4, 10))) for _ in range(30_000)
]
CUMULATIVE_WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, len(VOCABULARY) + 1)))


def generate_words(count: int) -> list[str]:
    return RANDOM_GENERATOR.choices(VOCABULARY, cum_weights=CUMULATIVE_WEIGHTS, k=count)


def generate_rows() -> Iterator[dict[str, object]]:
    """Yield rows endlessly: three namespaces for each paper."""
    for paper_number in itertools.count():
        arxiv_id = f"arXiv:{2000 + paper_number // 1000}.{paper_number % 1000:05}v1"
        citation = f"{', '.join(generate_words(3)).title()}, {' '.join(generate_words(8))}, {arxiv_id}"
        for number in range(3 * ROWS_PER_NAMESPACE):
            name = f"Paper{paper_number}.Part{number // ROWS_PER_NAMESPACE}.{'_'.join(generate_words(3))}_{number}"
            module, identifier = (
                f"Theorems.Thm_{name.replace('.', '_')}",
                str(uuid.UUID(int=RANDOM_GENERATOR.getrandbits(128))),
            )
            common_fields = {"id": identifier, "url": f"https://prove2.me/theorems/{identifier}", "author": "@author"}
            yield common_fields | {
                "theorem_name": name,
                "title": f"Theorem {number} — {' '.join(generate_words(12))}",
                "module": module,
                "status": RANDOM_GENERATOR.choice(["Open", "Proved"]),
                "source": f"{citation}, p. {number}, Theorem {number}",
                "created_at": "2026-10-01T00:00:00.000000+00:00",
                "statement_path": f"envs/0df444a/{module.replace('.', '/')}.lean",
                "solutions": [common_fields | {"sha256": "0" * 64, "path": module, "status": "ACCEPTED"}],
            }


def write_library(directory: Path, row_count: int) -> dict[str, object]:
    """Write the index shards, and return the last row."""
    rows = itertools.islice(generate_rows(), row_count)
    for number, shard in enumerate(itertools.batched(rows, ROWS_PER_SHARD, strict=False)):
        (directory / f"index-{number:03}.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in shard))
    return shard[-1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=600_000)
    row_count = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as temp_directory:
        root = Path(temp_directory)
        os.environ["XDG_CACHE_HOME"] = str(root / "cache")
        library = root / "library"
        library.mkdir()
        with ProcessPoolExecutor(1) as executor:  # A command's peak memory starts at that of this process.
            row = executor.submit(write_library, library, row_count).result()
        mission = f"## Formalization targets\n\n### Goal: {row['title']}\n\nIt holds.\n\n## Selected references\n\n"
        (root / "mission.md").write_text(f"## Motivation\n\nNone.\n\n{mission}- {row['source']}.\n")

        def print_row(label: str, *arguments: str) -> None:
            command = [*LEANSCAFFOLD_COMMAND, *arguments, "--library", str(library), "--offline"]
            print(f"| {label} | {measure_command(command, root)} |", flush=True)

        print_heading(f"Command, on {row_count:,} rows", "Wall (s)", "CPU (s)", "Peak (MiB)")
        print_row("first `search`, which imports the index", "search", VOCABULARY[5000])
        print_row("`search`, a rare word", "search", VOCABULARY[5000])
        print_row("`search`, two frequent words", "search", *VOCABULARY[:2])
        print_row("`search`, a word in every row", "search", "theorem")
        print_row("the same with `--status`", "search", "theorem", "--status", "Open")
        print_row("`init` on a mission", "init", "mission.md", "--dir", "workspace", "--output", "init.txt")
        assert f"goal: {row['theorem_name']}" in (root / "init.txt").read_text()
        shard = library / "index-000.jsonl"
        shard.write_text(shard.read_text().replace('"Open"', '"Proved"', 1000))
        print_row("`search` after one shard changed", "search", VOCABULARY[5000])
        sizes = [sum(path.stat().st_size for path in (root / name).rglob("*")) >> 20 for name in ("library", "cache")]
        print(f"\nShards: {sizes[0]} MiB. Database: {sizes[1]} MiB.")


if __name__ == "__main__":
    main()
