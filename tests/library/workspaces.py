"""Run `init`, and generate the files of a library."""

import json

from tests.support import run_cli


def run_init(root, *arguments, **options):
    """Run `init` without Mathlib, since a commit other than the default would be resolved on GitHub."""
    result = run_cli("init", *arguments, "--dir", root, "--no-mathlib", "--format", "json", **options)
    return json.loads(result.stdout) if result.returncode == 0 else result.stderr


def make_index(rows, shard=0):
    """Return the index file number `shard` for `rows`, each a tuple of name, title, source and optionally status."""
    lines = []
    for name, title, source, *status in rows:
        row = {"id": f"id-{name}", "theorem_name": name, "title": title, "source": source}
        row |= {"module": f"Theorems.Thm_{name.replace('.', '_')}", "status": status[0] if status else "Open"}
        lines.append(json.dumps(row) + "\n")
    return {f"index-{shard:03}.jsonl": "".join(lines)}


def list_lean_files(root):
    return {path.relative_to(root).as_posix() for path in root.glob("*/*.lean")}


def get_missing_reasons(result):
    return {missing_module["module"]: missing_module["reason"] for missing_module in result["missing"]}


def make_page(name, *imports, mathlib="0df444a", statement="True"):
    """Return the pasted text of a theorem page."""
    preamble = "".join(f"import {module}\n" for module in imports)
    return (
        f"A title\n\nOpen\n\n{name}\n\nby someone · Oct 4, 2026 · Mathlib {mathlib} (Lean v4.33.0)\n\nIt holds.\n\n"
        f"Preamble\n\n{preamble}\nFormal statement\n\ntheorem {name} : {statement} := by sorry\n"
    )


def make_definition(name, *imports, code=None):
    header = f"-- Prove2me | Definitions.Def_{name}\n-- name    : {name}\n-- status  : Definition\n\n"
    text = header + "".join(f"import {module}\n" for module in imports) + (code or f"def {name} := 1") + "\n"
    return {f"Definitions/Def_{name}.lean": text}


def make_theorem(name, *imports, status="Proved", statement="True"):
    slug = name.replace(".", "_")
    header = f"-- Prove2me | Theorems.Thm_{slug}\n-- name    : {name}\n-- status  : {status}\n\n"
    code = "".join(f"import {module}\n" for module in imports) + f"theorem {name} : {statement} := by sorry\n"
    return {f"Theorems/Thm_{slug}.lean": header + code}


def make_solution(name, number, *imports, proof="trivial"):
    header = f"-- Prove2me | solution {number} for {name}\n-- status  : ACCEPTED   (prove)\n\n"
    code = "".join(f"import {module}\n" for module in imports) + f"theorem solution : True := {proof}\n"
    return {f"Solutions/Sol_{name.replace('.', '_')}{f'_{number}' if number > 1 else ''}.lean": header + code}
