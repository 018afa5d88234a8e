# Measures all that is still missing, keeps it on the data branch, and saves the report as an artifact.
# It judges nothing, so a regression never keeps a result from being stored.
name: Benchmark history

on:
  push:
    branches: ["main"]
  workflow_dispatch:

permissions: {}

# A waiting run is replaced by a newer one, which then measures the skipped commits too.
concurrency:
  group: benchtrail-history

jobs:
  measure:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: ./.github/actions/benchtrail
        with:
          command: history
          arguments: --slow
          working-directory: "."
      - uses: actions/upload-artifact@v7
        with:
          name: benchtrail-report
          path: ${{ runner.temp }}/benchtrail/report
          overwrite: true
