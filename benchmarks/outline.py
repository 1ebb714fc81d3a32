"""The outline against Lean's own record of the toolchain's sources, and its speed over them.

    python benchmarks/outline.py [--list] [SOURCES ILEANS]

Lean writes an `.ilean` file for each module, with the name and the range of each declaration. By default this reads
those of the `lean` on PATH; for a built Lake project, pass its root and `.lake/build/lib/lean`.
"""

import argparse
import json
import re
import time
from bisect import bisect_right
from collections import Counter
from pathlib import Path

from harness import heading, run

from leanscaffold.syntax.item_code import THEOREM_KEYWORDS
from leanscaffold.syntax.outline import read_outline

PRIVATE_PREFIX = re.compile(r"^_private\..*?\.0\.")


def recorded(ilean, text):
    """For each declaration that Lean recorded: its name, and the offsets of its end and of its name."""
    lines = text.split("\n")
    starts = [0]
    for line in lines:
        starts.append(starts[-1] + len(line) + 1)

    def offset(line, column):  # Lean counts UTF-16 units here
        return starts[line] + len(lines[line].encode("utf-16-le")[: 2 * column].decode("utf-16-le"))

    record = json.loads(ilean.read_bytes())
    for name, numbers in record["decls"].items():
        yield PRIVATE_PREFIX.sub("", name), offset(*numbers[2:4]), offset(*numbers[4:6])
    # A declaration that mentions no constant has no range, only the place of its name.
    for key, reference in record["references"].items():
        name = json.loads(key).get("c", {}).get("n") if reference["definition"] else None
        if name and name not in record["decls"]:
            yield PRIVATE_PREFIX.sub("", name), None, offset(*reference["definition"][:2])


def compare(text, ilean):
    """Yield a finding and a name for each named declaration that either side has."""
    outline = read_outline(text)
    named = {d.name: d for d in outline.declarations if d.name}
    starts = [d.start for d in outline.declarations]
    for name, end, name_offset in recorded(ilean, text):
        ours = named.pop(name, None)
        if ours:
            kind = "theorems" if ours.keyword in THEOREM_KEYWORDS else "other declarations"
            yield f"{kind}: same name", name
            if end not in (None, ours.end) and not re.match(r"\s*(--.*\s*)*deriving\b", text[end : ours.end]):
                yield f"{kind}: same name, but another end", name
        elif re.search(r"\b(theorem|lemma) +\Z", text[max(name_offset - 40, 0) : name_offset]):
            yield "theorems: only in Lean's record", name
        else:
            index = bisect_right(starts, name_offset) - 1
            inside = index >= 0 and name_offset < outline.declarations[index].end
            yield "named by Lean, within a declaration" if inside else "made by a macro or another command", name
    for name, ours in named.items():
        yield (
            f"{'theorems' if ours.keyword in THEOREM_KEYWORDS else 'other declarations'}: only in the outline",
            name,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, metavar="SOURCES ILEANS")
    parser.add_argument("--list", action="store_true", help="name each disagreement")
    arguments = parser.parse_args()
    if arguments.folders:
        sources, ileans = arguments.folders
    else:
        prefix = Path(run(Path(), "lean", "--print-prefix").strip())
        sources, ileans = prefix / "src/lean", prefix / "lib/lean"
    texts = {path: path.read_text(encoding="utf-8") for path in sorted(sources.rglob("*.lean"))}

    megabytes = sum(len(text.encode()) for text in texts.values()) / 1e6
    timings = []
    for _ in range(3):
        began = time.process_time()
        for text in texts.values():
            read_outline(text)
        timings.append(time.process_time() - began)
    best = min(timings)

    counts = Counter({"theorems: only in the outline": 0, "theorems: only in Lean's record": 0})
    for path, text in texts.items():
        ilean = ileans / path.relative_to(sources).as_posix().removeprefix("lake/")
        if ilean.with_suffix(".ilean").exists():
            counts["files compared"] += 1
            for finding, name in compare(text, ilean.with_suffix(".ilean")):
                counts[finding] += 1
                if arguments.list and ("only" in finding or "another end" in finding):
                    print(f"{path.relative_to(sources)}: {name}: {finding}")
    heading("Measure", "Result")
    print(f"| {megabytes:.1f} MB in {len(texts):,} files, best of 3 | {best:.2f} CPU s, {megabytes / best:.1f} MB/s |")
    for finding, count in sorted(counts.items()):
        print(f"| {finding} | {count:,} |")


if __name__ == "__main__":
    main()
