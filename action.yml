name: leanscaffold check
description: Build a Lean 4 workspace, and fail on a lost proof, a new axiom or a changed statement.
branding:
  icon: check-square
  color: blue

inputs:
  directory:
    description: The workspace directory, relative to the root of the checkout.
    default: .
  base:
    description: >-
      The commit whose baseline and policy apply to the change. `auto` is the commit that a pull request, merge queue
      or push started from, and needs a checkout with `fetch-depth: 0`. `none` uses the files of the checkout itself.
    default: auto
  require:
    description: Names that must be proved, separated by spaces or lines.
    default: ""
  deny-sorry:
    description: Whether everything must be proved.
    default: "false"
  timeout:
    description: The time limit for each module, in seconds.
    default: ""
  sandbox:
    description: Whether Lean runs under bubblewrap, which needs Linux.
    default: "true"
  cache:
    description: Whether to cache Lean, Mathlib and the build. A pull request from a fork never uses a cache.
    default: "true"

outputs:
  json:
    description: The file with the findings as JSON.
    value: ${{ steps.prepare.outputs.reports }}/findings.json
  sarif:
    description: The file with the findings as SARIF, for github/codeql-action/upload-sarif.
    value: ${{ steps.prepare.outputs.reports }}/findings.sarif
  junit:
    description: The file with the findings as JUnit XML.
    value: ${{ steps.prepare.outputs.reports }}/findings.xml
  html:
    description: The HTML report of the whole workspace, for actions/upload-artifact.
    value: ${{ steps.prepare.outputs.reports }}/index.html

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v7
      with:
        python-version: "3.15"
        update-environment: false

    - id: install
      name: Install leanscaffold from this action's own source
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv leanscaffold
        leanscaffold/bin/pip install --quiet "$GITHUB_ACTION_PATH"

    - id: prepare
      name: Prepare the workspace
      shell: bash
      working-directory: ${{ inputs.directory }}
      env:
        # A pull request can fill the cache that its own later runs read.
        CACHE: ${{ inputs.cache == 'true' && (!github.event.pull_request || github.event.pull_request.head.repo.full_name == github.repository) }}
      run: |
        if [ -n "$(git ls-files -- .lake)" ]; then
          rm -rf .lake # build artifacts that came with the commit are not trusted
        fi
        {
          echo "workspace=$(pwd -P)"
          echo "reports=$(mktemp -d "$RUNNER_TEMP/leanscaffold-XXXXXX")"
          echo "pins=$({ cat lean-toolchain lake-manifest.json 2>/dev/null || true; } | git hash-object --stdin)"
          echo "cache=$CACHE"
        } >> "$GITHUB_OUTPUT"

    - id: lean
      if: steps.prepare.outputs.cache == 'true'
      uses: actions/cache/restore@v6
      with:
        path: |
          ~/.cache/leanscaffold/toolchains
          ~/.cache/leanscaffold/packages
        key: leanscaffold-lean-${{ runner.os }}-${{ runner.arch }}-${{ steps.prepare.outputs.pins }}

    # Restored `.olean` files are compiled again unless their build records, in `workspaces`, are restored too.
    - id: build
      if: steps.prepare.outputs.cache == 'true'
      uses: actions/cache/restore@v6
      with:
        path: |
          ${{ steps.prepare.outputs.workspace }}/.lake/build
          ~/.cache/leanscaffold/workspaces
        key: leanscaffold-build-${{ runner.os }}-${{ runner.arch }}-${{ steps.prepare.outputs.pins }}-${{ github.sha }}
        restore-keys: leanscaffold-build-${{ runner.os }}-${{ runner.arch }}-${{ steps.prepare.outputs.pins }}-

    # A self-hosted runner outlives the job, so this action does not change its packages or kernel settings.
    - name: Install the sandbox
      if: inputs.sandbox != 'false' && runner.os == 'Linux' && runner.environment == 'github-hosted'
      shell: bash
      run: |
        sudo apt-get update -q
        sudo apt-get install -qy bubblewrap
        sudo sysctl -e -w kernel.apparmor_restrict_unprivileged_userns=0

    - id: check
      name: Check the proofs
      shell: bash
      working-directory: ${{ inputs.directory }}
      env:
        BASE: ${{ inputs.base }}
        BEFORE: ${{ github.event.merge_group.base_sha || (github.event_name == 'push' && !github.event.created && github.event.before) || '' }}
        REQUIRE: ${{ inputs.require }}
        DENY_SORRY: ${{ inputs.deny-sorry }}
        TIMEOUT: ${{ inputs.timeout }}
        SANDBOX: ${{ inputs.sandbox }}
        REPORTS: ${{ steps.prepare.outputs.reports }}
      run: |
        build_options=(--dir .)
        check_options=()
        if [ -n "$TIMEOUT" ]; then build_options+=("--timeout=$TIMEOUT"); fi
        # A misspelt value selects the strict behavior.
        if [ "$SANDBOX" != false ]; then build_options+=(--sandbox); else build_options+=(--no-sandbox); fi
        if [ "$DENY_SORRY" != false ]; then check_options+=(--deny-sorry); fi
        set -f # a Lean name can hold a `?`
        for name in $REQUIRE; do check_options+=("--require=$name"); done
        case "${BASE:-auto}" in
          none) ;;
          auto)
            if [ -n "$GITHUB_BASE_REF" ]; then
              target="origin/$GITHUB_BASE_REF"
              check_options+=("--base=$(git merge-base HEAD "$target" 2>/dev/null || echo "$target")")
            elif [ -n "$BEFORE" ]; then
              check_options+=("--base=$BEFORE")
            fi ;;
          *) check_options+=("--base=$BASE") ;;
        esac
        leanscaffold="$RUNNER_TEMP/leanscaffold/bin/leanscaffold"
        exit_code=0
        "$leanscaffold" check "${build_options[@]}" "${check_options[@]}" \
          --format github --format "markdown=$GITHUB_STEP_SUMMARY" \
          --format "json=$REPORTS/findings.json" --format "sarif=$REPORTS/findings.sarif" \
          --format "junit=$REPORTS/findings.xml" || exit_code=$?
        if [ "$exit_code" -le 1 ]; then
          "$leanscaffold" status "${build_options[@]}" --format html --output "$REPORTS/index.html"
        fi
        exit "$exit_code"

    # A cache is never replaced, so only a run that passed may write one.
    - if: github.event_name == 'push' && steps.prepare.outputs.cache == 'true' && steps.lean.outputs.cache-hit != 'true'
      uses: actions/cache/save@v6
      with:
        path: |
          ~/.cache/leanscaffold/toolchains
          ~/.cache/leanscaffold/packages
        key: ${{ steps.lean.outputs.cache-primary-key }}

    - if: github.event_name == 'push' && steps.prepare.outputs.cache == 'true' && steps.build.outputs.cache-hit != 'true'
      uses: actions/cache/save@v6
      with:
        path: |
          ${{ steps.prepare.outputs.workspace }}/.lake/build
          ~/.cache/leanscaffold/workspaces
        key: ${{ steps.build.outputs.cache-primary-key }}
