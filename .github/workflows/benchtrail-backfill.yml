# Measures old history on many runners at once, joins their results, and saves the report as an artifact.
# Start it again to fill what a lost or timed-out shard left out.
name: Benchmark backfill

on:
  workflow_dispatch:
    inputs:
      commits:
        description: One argument for `run`, such as --last=200, --steps=50, v1.0..HEAD or --all
        default: --last=200
        required: true

permissions: {}

concurrency:
  group: benchtrail-backfill

jobs:
  # These run old commits' code, so they can write nothing.
  shard:
    runs-on: ubuntu-latest
    timeout-minutes: 350
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4, 5, 6, 7, 8]
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: ./.github/actions/benchtrail
        timeout-minutes: 330
        with:
          command: shard
          working-directory: "."
          arguments: |
            --shard=${{ matrix.shard }}/${{ strategy.job-total }}
            ${{ inputs.commits }}
      - if: always()
        uses: actions/upload-artifact@v7
        with:
          name: benchtrail-shard-${{ matrix.shard }}
          path: ${{ runner.temp }}/benchtrail/shard.db
          overwrite: true

  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          pattern: benchtrail-shard-*
          path: ${{ runner.temp }}/benchtrail/shards
      - uses: ./.github/actions/benchtrail
        with:
          command: merge
          working-directory: "."
      - uses: actions/upload-artifact@v7
        with:
          name: benchtrail-report
          path: ${{ runner.temp }}/benchtrail/report
          overwrite: true
