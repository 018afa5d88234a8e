name: benchtrail
description: Gates a pull request on its benchmarks, comments on it, or records the history of a branch

inputs:
  command:
    description: "`compare`, `comment`, `history` or `publish`; or `shard` and then `merge`"
    default: compare
  arguments:
    description: More arguments for `compare` or `publish`, or for the `run` of history or a shard, one to a line
    default: ""
  working-directory:
    description: The cargo workspace
    default: .
  source:
    description: A git URL to install benchtrail from, which ends in `#COMMIT` or `#TAG`. The default is the action's own repository and version
    default: ""
  token:
    description: The job's or an App's token, for the comment, the data branch and Pages. No build or benchmark gets it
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
  page-url:
    description: The address of the published report
    value: ${{ steps.publish.outputs.page-url }}

# Inputs reach a shell only as variables, never as part of a script.
runs:
  using: composite
  steps:
    - id: prepare
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        COMMAND: ${{ inputs.command }}
        JOB: ${{ github.workflow }} ${{ github.job }} ${{ inputs.working-directory }} ${{ inputs.arguments }}
      run: |
        if [[ ! $COMMAND =~ ^(compare|comment|history|publish|shard|merge)$ ]]; then
          echo "::error::The input 'command' must be compare, comment, history, publish, shard or merge"
          exit 2
        fi
        mkdir -p "$RUNNER_TEMP/benchtrail"
        echo "$RUNNER_TEMP/benchtrail-tool/bin" >> "$GITHUB_PATH"
        # GitHub keeps 10 GB of caches for a whole repository.
        echo "BENCHTRAIL_CACHE_LIMIT=${BENCHTRAIL_CACHE_LIMIT:-4GB}" >> "$GITHUB_ENV"
        # What was built for one processor may not run on another.
        machine=$({ rustc --version; rustc --print cfg -Ctarget-cpu=native; } | git hash-object --stdin)
        # In the form that `git -c` passes on. Only a step with GIT_TOKEN has the token.
        helper='!f() { echo username=x-access-token; echo "password=$GIT_TOKEN"; }; f'
        {
          echo "machine=$machine"
          echo "job=$(git hash-object --stdin <<< "$JOB")"
          echo "git-config='credential.$GITHUB_SERVER_URL.helper=$helper'"
        } >> "$GITHUB_OUTPUT"

    - id: locate
      shell: bash
      env:
        SOURCE: ${{ inputs.source }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
      run: bash "$GITHUB_ACTION_PATH/locate.sh"

    - id: tool
      if: steps.locate.outputs.downloaded != 'true'
      uses: actions/cache/restore@v6
      with:
        path: ${{ runner.temp }}/benchtrail-tool
        key: benchtrail-tool-${{ runner.os }}-${{ runner.arch }}-${{ steps.locate.outputs.key }}

    - id: compile
      if: steps.locate.outputs.downloaded != 'true' && steps.tool.outputs.cache-hit != 'true'
      shell: bash
      env:
        SOURCE: ${{ steps.locate.outputs.source }}
      run: |
        from=(--path "$GITHUB_ACTION_PATH/../../../harness")
        [[ -z $SOURCE ]] || from=(--git "${SOURCE%#*}" --rev "${SOURCE##*#}")
        cd "$RUNNER_TEMP"
        cargo install cargo-benchtrail --locked --root benchtrail-tool --target-dir benchtrail-build "${from[@]}"

    # Caches are saved by hand, which also happens where the gate fails. A `workflow_run` may only read them.
    - if: steps.compile.outcome == 'success' && github.event_name != 'workflow_run'
      uses: actions/cache/save@v6
      with:
        path: ${{ runner.temp }}/benchtrail-tool
        key: ${{ steps.tool.outputs.cache-primary-key }}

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

    - id: newcomer
      if: inputs.command == 'compare' && github.event_name == 'pull_request'
      shell: bash
      run: |
        if [[ -n $(git diff --name-only --diff-filter=A HEAD^ HEAD -- .github/workflows/benchtrail-comment.yml) ]]; then
          echo "::notice::This pull request gets no comment, because GitHub starts the comment's workflow only once it is on the default branch. The result is in this run's summary"
        fi

    # A job without a cache of its own starts from another's, as a pull request does from history's.
    - id: builds
      if: contains(fromJSON('["compare", "history", "shard"]'), inputs.command)
      uses: actions/cache/restore@v6
      with:
        path: |
          ~/.cache/benchtrail*
          ~/.cargo/registry
          ~/.cargo/git
        key: benchtrail-builds-${{ steps.prepare.outputs.machine }}-${{ steps.prepare.outputs.job }}-${{ hashFiles('**/Cargo.lock') }}
        restore-keys: |
          benchtrail-builds-${{ steps.prepare.outputs.machine }}-${{ steps.prepare.outputs.job }}-
          benchtrail-builds-${{ steps.prepare.outputs.machine }}-

    # A runner that is not GitHub's outlives the job, so nothing is installed on it.
    - id: valgrind
      if: steps.builds.outcome != 'skipped' && runner.os == 'Linux'
      shell: bash
      run: |
        command -v valgrind && exit
        as_root() { ((EUID == 0)) || set -- sudo --non-interactive "$@"; "$@" > /dev/null; }
        [[ $RUNNER_ENVIRONMENT == github-hosted ]] &&
          as_root apt-get update -qq && as_root apt-get install -qq --yes --no-install-recommends valgrind ||
          echo "::warning::valgrind is not installed, so changes are explained from samples, without counts"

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

    # Pages deploys each commit once. So the report goes by the data branch's commit, which is new whenever results are.
    - id: render
      if: inputs.command == 'publish'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        GIT_CONFIG_PARAMETERS: ${{ steps.prepare.outputs.git-config }}
        GIT_TOKEN: ${{ inputs.token }}
      run: |
        tip=$(git ls-remote origin refs/heads/benchtrail-data | cut -f 1)
        echo "commit=$tip" >> "$GITHUB_OUTPUT"
        cargo-benchtrail sync --no-push
        cargo-benchtrail report --out "$RUNNER_TEMP/benchtrail/report"

    - id: site
      if: inputs.command == 'publish'
      uses: actions/upload-pages-artifact@v5
      with:
        name: github-pages-${{ github.run_attempt }}
        path: ${{ runner.temp }}/benchtrail/report

    - id: publish
      if: inputs.command == 'publish'
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        ARGUMENTS: ${{ inputs.arguments }}
        ARTIFACT: ${{ steps.site.outputs.artifact_id }}
        COMMIT: ${{ steps.render.outputs.commit }}
      run: |
        mapfile -t more < <(grep . <<< "$ARGUMENTS")
        cargo-benchtrail publish --artifact "$ARTIFACT" --commit "$COMMIT" "${more[@]}"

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

    # A shard has run old code, and a job that may write would restore what that left. No later run can read a merge queue's cache.
    - if: ${{ !cancelled() && inputs.command != 'shard' && github.event_name != 'merge_group' && steps.builds.outcome == 'success' && steps.builds.outputs.cache-hit != 'true' }}
      uses: actions/cache/save@v6
      with:
        path: |
          ~/.cache/benchtrail*
          ~/.cargo/registry
          ~/.cargo/git
        key: ${{ steps.builds.outputs.cache-primary-key }}
