# Measures each pull request against its base. It runs the pull request's code, so it can only read.
name: Benchmark gate

on: [pull_request, merge_group]

permissions:
  contents: read

concurrency:
  group: benchtrail-gate-${{ github.ref }}
  cancel-in-progress: true

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./.github/actions/benchtrail
        with:
          working-directory: "."
      - if: ${{ !cancelled() }}
        continue-on-error: true
        uses: actions/upload-artifact@v7
        with:
          name: benchtrail-comparison
          path: ${{ runner.temp }}/benchtrail/comparison.*
          overwrite: true
