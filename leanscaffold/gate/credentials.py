"""Keep the file that contains a Prove2Me API key out of git."""

from collections.abc import Iterator

from leanscaffold.model.findings import Finding, RuleId, make_finding
from leanscaffold.model.policy import Policy
from leanscaffold.vcs.repository import Repository

CREDENTIALS_FILE = "credentials.json"


def find_exposed_credentials(repository: Repository | None, policy: Policy, *, untracked: bool) -> Iterator[Finding]:
    """Report each tracked credentials file, and with `untracked` each one that `git add` would stage."""
    if repository is None:
        return

    def is_checked(file: str) -> bool:
        return "/" not in file or not policy.is_ignored(file)  # `ignore` cannot exempt the workspace's own file

    for file in filter(is_checked, repository.find_files_by_name(CREDENTIALS_FILE, tracked=True)):
        yield make_finding(RuleId.CREDENTIALS, file, 1, "git tracks this file, and it may contain an API key")
    for file in filter(is_checked, repository.find_files_by_name(CREDENTIALS_FILE, tracked=False) if untracked else ()):
        message = "`git add` would stage this file, and it may contain an API key"
        yield make_finding(RuleId.CREDENTIALS, file, 1, message, f"Add {CREDENTIALS_FILE} to .gitignore.", "warning")
