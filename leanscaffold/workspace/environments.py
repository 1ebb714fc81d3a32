"""The Mathlib commits that Prove2Me verifies against, each with its toolchain. It calls such a pair an environment."""

from leanscaffold.workspace.manifest import MATHLIB, Package

DEFAULT_MATHLIB = "0df444a360eaa60ab8c11dca51a86af692955474"

TOOLCHAIN_BY_MATHLIB_COMMIT = {
    DEFAULT_MATHLIB: "leanprover/lean4:v4.33.1",
    "c5ea00351c28e24afc9f0f84379aa41082b1188f": "leanprover/lean4:v4.30.0",
    "777aaa61dcd2a1258d2b4962dbe983ede4d23b2e": "leanprover/lean4:v4.29.0-rc3",
}


def find_prove2me_mathlib_commit(revision: str) -> str | None:
    """Return the Mathlib commit of Prove2Me that the full or abbreviated hash `revision` names, if any."""
    return next(
        (commit for commit in TOOLCHAIN_BY_MATHLIB_COMMIT if len(revision) >= 4 and commit.startswith(revision)), None
    )


# The spelling of Prove2Me's own lakefile, so that its workspaces and those of `init` share one cached Mathlib.
MATHLIB_URL = "https://github.com/leanprover-community/mathlib4.git"


def _make_inherited_package(
    name: str,
    rev: str,
    branch: str,
    repository: str = "",
    owner: str = "leanprover-community",
    lakefile_format: str = "toml",
) -> Package:
    return Package(
        name=name,
        url=f"https://github.com/{owner}/{repository or name}",
        rev=rev,
        input_rev=branch,
        scope=owner,
        inherited=True,
        config_file=f"lakefile.{lakefile_format}",
    )


DEFAULT_PACKAGES = (
    Package(name=MATHLIB, url=MATHLIB_URL, rev=DEFAULT_MATHLIB, input_rev=DEFAULT_MATHLIB, config_file="lakefile.lean"),
    _make_inherited_package("plausible", "b7eb3304aeae834b12dda98993a37f6a41f6f0bb", "main"),
    _make_inherited_package("LeanSearchClient", "5f4d51b81cbd3f6b32b156bfad9056621a040404", "main"),
    _make_inherited_package("importGraph", "16f02aa7642864af59f1ff0e384a015994db9118", "main", "import-graph"),
    _make_inherited_package(
        "proofwidgets", "4be2e3d5087eeb272cf5a8853b8f9dd025ef5957", "main", "ProofWidgets4", lakefile_format="lean"
    ),
    _make_inherited_package("aesop", "3448c0bcc5ce01b2d1546e483ec3620e32df3d0e", "master"),
    _make_inherited_package("Qq", "92c15be17b7caf78c2ad767ec40f89052d908d81", "master", "quote4"),
    _make_inherited_package("batteries", "4488d40d070b9700d4d5a6aa342f0d40c31b2a2d", "main"),
    _make_inherited_package(
        "Cli", "6130a47896ce867c6a4a55373441e59e565bad0f", "v4.33.0", "lean4-cli", owner="leanprover"
    ),
)
