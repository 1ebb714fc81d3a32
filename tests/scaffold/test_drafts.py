"""Adding names to `drafts` preserves the rest of the policy file."""

import pytest

from leanscaffold.scaffold.drafts import add_drafts
from leanscaffold.workspace.policy import parse_policy


@pytest.mark.parametrize(
    "policy",
    [
        b"",
        b'require = ["a"]',
        b"drafts = []\n",
        b'\xef\xbb\xbf# comment\r\ndrafts = [ # first\r\n  "old" # last\r\n] # end\r\n',
        b'require = ["""\ndrafts = [\n"""]\n"drafts" = [\'old\']\n',
        b'# mapping\n[solutions]\n"Work/A.lean" = "A.b"\n',
    ],
)
def test_existing_content_is_preserved(policy):
    content = add_drafts(policy, ["New.a", "New.b"])
    policy_before, policy_after = parse_policy(policy), parse_policy(content)
    assert policy_after.unlocked_targets == ("New.a", "New.b", *policy_before.unlocked_targets)
    assert (policy_after.require, policy_after.target_by_solution_file) == (
        policy_before.require,
        policy_before.target_by_solution_file,
    )
    remaining_bytes = iter(content)
    assert all(byte in remaining_bytes for byte in policy)  # `policy` is a subsequence of `content`.
    assert content.count(b"\r\n") in (0, content.count(b"\n"))
    assert add_drafts(content, ["New.a"]) == content
