name: benchtrail
description: Gates a pull request on its benchmarks, comments on it, or records the history of a branch

inputs:
  command:
    description: "`compare`, `comment` or `history`; or `shard` and then `merge`"
    default: compare
  arguments:
    description: More arguments for `compare`, or for the `run` of history or a shard, one to a line
    default: ""
  working-directory:
    description: The cargo workspace
    default: .
  source:
    description: A git URL to install benchtrail from, with an optional `#COMMIT`. Without it, the source must be beside this action
    default: "" # source
  token:
    description: The job's or an App's token, for the comment and the data branch. No build or benchmark gets it
    default: ${{ github.token }}

outputs:
  verdict:
    description: "`pass`, `fail` or `inconclusive`"
    value: ${{ steps.compare.outputs.verdict }}
  failing:
    description: The number of results that fail the gate
    value: ${{ steps.compare.outputs.failing }}
  json:
    description: The file that holds the comparison
    value: ${{ runner.temp }}/benchtrail/comparison.json
  report:
    description: The folder that holds history's report
    value: ${{ runner.temp }}/benchtrail/report

# Inputs reach a shell only as variables, never as part of a script.
runs:
  using: composite
  steps:
    - id: prepare
      shell: bash
      env:
        COMMAND: ${{ inputs.command }}
        SOURCE: ${{ inputs.source }}
      run: |
        if [[ ! $COMMAND =~ ^(compare|comment|history|shard|merge)$ ]]; then
          echo "::error::The input 'command' must be compare, comment, history, shard or merge"
          exit 2
        fi
        mkdir -p "$RUNNER_TEMP/benchtrail"
        top=$GITHUB_ACTION_PATH/../../..
        beside=("$top/Cargo.lock" "$top/harness" "$top/reports")
        [[ -z $SOURCE && -f $top/harness/templates/action.yml ]] || beside=()
        # Without a commit, the source means whatever is newest there.
        [[ -z $SOURCE || $SOURCE == *#* ]] || SOURCE+=$(git ls-remote -- "$SOURCE" HEAD || true)
        tool=$({ echo "$SOURCE ${ImageOS-}"; find "$GITHUB_ACTION_PATH" "${beside[@]}" -type f | sort | git hash-object --stdin-paths; } | git hash-object --stdin)
        echo "tool=$tool" >> "$GITHUB_OUTPUT"
        echo "rustc=$(rustc --version | git hash-object --stdin)" >> "$GITHUB_OUTPUT"
        echo "$RUNNER_TEMP/benchtrail-tool/bin" >> "$GITHUB_PATH"
        # In the form that `git -c` passes on. Only a step with GIT_TOKEN has the token.
        helper='!f() { echo username=x-access-token; echo "password=$GIT_TOKEN"; }; f'
        setting="credential.$GITHUB_SERVER_URL.helper=$helper"
        echo "git-config='$setting'" >> "$GITHUB_OUTPUT"

    - id: tool
      uses: actions/cache/restore@v6
      with:
        path: ${{ runner.temp }}/benchtrail-tool
        key: benchtrail-tool-${{ runner.os }}-${{ runner.arch }}-${{ steps.prepare.outputs.tool }}

    - id: install
      if: steps.tool.outputs.cache-hit != 'true'
      shell: bash
      env:
        SOURCE: ${{ inputs.source }}
      run: |
        if [[ $SOURCE == *#* ]]; then
          from=(--git "${SOURCE%#*}" --rev "${SOURCE##*#}")
        elif [[ -n $SOURCE ]]; then
          from=(--git "$SOURCE")
        elif [[ -f $GITHUB_ACTION_PATH/../../../harness/templates/action.yml ]]; then
          from=(--path "$GITHUB_ACTION_PATH/../../../harness")
        else
          echo "::error::Set the input 'source' to the git URL of benchtrail"
          exit 2
        fi
        cd "$RUNNER_TEMP"
        cargo install cargo-benchtrail --locked --root benchtrail-tool --target-dir benchtrail-build "${from[@]}"

    # Caches are saved by hand, which also happens where the gate fails. A `workflow_run` may only read them.
    - if: steps.tool.outputs.cache-hit != 'true' && github.event_name != 'workflow_run'
      uses: actions/cache/save@v6
      with:
        path: ${{ runner.temp }}/benchtrail-tool
        key: ${{ steps.tool.outputs.cache-primary-key }}

    - id: builds
      if: inputs.command != 'comment' && inputs.command != 'merge'
      uses: actions/cache/restore@v6
      with:
        path: |
          ~/.cache/benchtrail*
          ~/.cargo/registry
          ~/.cargo/git
        key: benchtrail-kept-builds-${{ runner.os }}-${{ runner.arch }}-${{ steps.prepare.outputs.rustc }}-${{ hashFiles('**/Cargo.lock') }}
        restore-keys: benchtrail-kept-builds-${{ runner.os }}-${{ runner.arch }}-${{ steps.prepare.outputs.rustc }}-

    - id: deepen
      if: inputs.command != 'comment'
      shell: bash
      env:
        GIT_CONFIG_PARAMETERS: ${{ steps.prepare.outputs.git-config }}
        GIT_TOKEN: ${{ inputs.token }}
      run: |
        if [[ $(git rev-parse --is-shallow-repository) == true ]]; then
          git fetch --quiet --no-tags --unshallow origin "$(git rev-parse HEAD)" ||
            echo "::warning::Cannot fetch the history; give actions/checkout 'fetch-depth: 0'"
        fi
        echo "data=$(git rev-list --max-parents=0 --max-count=1 --remotes='origin/benchtrail-dat[a]')" >> "$GITHUB_OUTPUT"

    - id: compare
      if: inputs.command == 'compare'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        mapfile -t more < <(grep . <<< "$ARGUMENTS")
        cargo-benchtrail compare --format github --save-json "$RUNNER_TEMP/benchtrail/comparison.json" \
          --save-html "$RUNNER_TEMP/benchtrail/comparison.html" "${more[@]}"

    - id: comment
      if: inputs.command == 'comment'
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
      run: |
        cargo-benchtrail comment "$RUNNER_TEMP/benchtrail/comparison.json" ||
          echo "::warning::The comment was not posted. The gate's verdict stands"

    # It spares reading the whole data branch again. The key has the database's format, and that branch's first commit, so that a deleted one stays deleted.
    - id: database
      if: inputs.command == 'history' && steps.deepen.outputs.data != ''
      uses: actions/cache/restore@v6
      with:
        path: ${{ inputs.working-directory }}/.benchtrail
        key: benchtrail-database-2-${{ steps.deepen.outputs.data }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: benchtrail-database-2-${{ steps.deepen.outputs.data }}-

    - id: take
      if: inputs.command == 'history' || inputs.command == 'shard'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        GIT_CONFIG_PARAMETERS: ${{ steps.prepare.outputs.git-config }}
        GIT_TOKEN: ${{ inputs.token }}
        COMMAND: ${{ inputs.command }}
      run: |
        [[ $COMMAND == shard ]] && database=(--db "$RUNNER_TEMP/benchtrail/whole.db")
        cargo-benchtrail sync --no-push "${database[@]}"

    - id: history
      if: inputs.command == 'history'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        mapfile -t more < <(grep . <<< "$ARGUMENTS")
        exec cargo-benchtrail run --catch-up --out "$RUNNER_TEMP/benchtrail/report" "${more[@]}"

    - id: shard
      if: inputs.command == 'shard'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        mapfile -t more < <(grep . <<< "$ARGUMENTS")
        exec cargo-benchtrail run --db "$RUNNER_TEMP/benchtrail/whole.db" "${more[@]}"

    # The workflow uploads shard.db, which gets only what is new.
    - id: unsent
      if: always() && inputs.command == 'shard' && steps.shard.outcome != 'skipped'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        GIT_CONFIG_PARAMETERS: ${{ steps.prepare.outputs.git-config }}
        GIT_TOKEN: ${{ inputs.token }}
      run: cargo-benchtrail sync --no-push --db "$RUNNER_TEMP/benchtrail/whole.db" --save-unsent "$RUNNER_TEMP/benchtrail/shard.db"

    # One by one, so that a damaged shard loses no other.
    - id: merge
      if: inputs.command == 'merge'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        GIT_CONFIG_PARAMETERS: ${{ steps.prepare.outputs.git-config }}
        GIT_TOKEN: ${{ inputs.token }}
      run: |
        while IFS= read -r -d '' shard; do
          cargo-benchtrail import "$shard" || echo "::warning::A shard is lost. The next backfill measures its commits"
        done < <(find "$RUNNER_TEMP/benchtrail/shards" -name shard.db -print0)
        cargo-benchtrail sync
        cargo-benchtrail report --out "$RUNNER_TEMP/benchtrail/report"

    # Also after a failure or a cancellation: finished commits are never measured twice.
    - id: store
      if: always() && inputs.command == 'history' && steps.history.outcome != 'skipped'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        GIT_CONFIG_PARAMETERS: ${{ steps.prepare.outputs.git-config }}
        GIT_TOKEN: ${{ inputs.token }}
      run: cargo-benchtrail sync

    - if: ${{ !cancelled() && steps.store.outcome == 'success' && steps.database.outcome == 'success' }}
      uses: actions/cache/save@v6
      with:
        path: ${{ inputs.working-directory }}/.benchtrail
        key: ${{ steps.database.outputs.cache-primary-key }}

    # A shard has run old code, and a job that may write would restore what that left.
    - if: ${{ !cancelled() && inputs.command != 'shard' && steps.builds.outcome == 'success' && steps.builds.outputs.cache-hit != 'true' }}
      uses: actions/cache/save@v6
      with:
        path: |
          ~/.cache/benchtrail*
          ~/.cargo/registry
          ~/.cargo/git
        key: ${{ steps.builds.outputs.cache-primary-key }}
