# For a workspace in a subdirectory, give either hook `args: [--dir, DIRECTORY]`.
- id: leanscaffold-lint
  name: leanscaffold lint
  description: Reject lost proofs, changed statements and code that Prove2Me refuses. Needs no Lean.
  entry: leanscaffold lint --staged
  language: python
  language_version: python3.15
  always_run: true # pre-commit lists no deleted file, and would skip a commit that only deletes
  pass_filenames: false
  verbose: true # pre-commit hides the output of a hook that passes, warnings included
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: 3.2.0

- id: leanscaffold-check
  name: leanscaffold check
  description: Build the workspace and run every check before a push.
  entry: leanscaffold check
  language: python
  language_version: python3.15
  always_run: true
  pass_filenames: false
  stages: [pre-push, manual]
  minimum_pre_commit_version: 3.2.0
