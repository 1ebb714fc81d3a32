"""Scaffold Lean 4 workspaces, and report the kernel-checked proof status of every declaration."""

lazy from leanscaffold.api.candidates import Verifier
lazy from leanscaffold.api.initialize import create_workspace, parse_sources
lazy from leanscaffold.api.search import search_library
lazy from leanscaffold.api.setup import SetupResult
lazy from leanscaffold.api.workspace import Workspace
lazy from leanscaffold.config import Config
lazy from leanscaffold.errors import EnvironmentFailure, InputError, LeanscaffoldError
lazy from leanscaffold.model.candidates import CandidateResult
lazy from leanscaffold.model.explanation import Explanation
lazy from leanscaffold.model.findings import Finding, GateResult
lazy from leanscaffold.model.library import ExportResult, InitResult, PullResult, SearchResult
lazy from leanscaffold.model.report import Analysis, Declaration, Report, Solution, Target
lazy from leanscaffold.model.rewrite import BundleResult, ExtractResult
lazy from leanscaffold.model.sources import InMemorySource, Parsed
lazy from leanscaffold.progress import Progress
lazy from leanscaffold.scaffold.solution_template.solution_file import SolutionFile

__all__ = [
    "Analysis",
    "BundleResult",
    "CandidateResult",
    "Config",
    "Declaration",
    "EnvironmentFailure",
    "Explanation",
    "ExportResult",
    "ExtractResult",
    "Finding",
    "GateResult",
    "InMemorySource",
    "InitResult",
    "InputError",
    "LeanscaffoldError",
    "Parsed",
    "Progress",
    "PullResult",
    "Report",
    "SearchResult",
    "SetupResult",
    "Solution",
    "SolutionFile",
    "Target",
    "Verifier",
    "Workspace",
    "create_workspace",
    "parse_sources",
    "search_library",
]
