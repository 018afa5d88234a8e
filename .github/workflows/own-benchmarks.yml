# Gates and tracks benchtrail's own benchmarks. The config's `packages` leaves them out, so that the
# default walk stays the encoder's.
name: Own benchmarks

on:
  pull_request:
  push:
    branches: [main]

permissions: {}

concurrency:
  group: own-benchmarks-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  gate:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v7
        with: { persist-credentials: false }
      - uses: ./.github/actions/benchtrail
        with:
          arguments: |
            --package=cargo-benchtrail
            --max-time=45s
            --threshold=10%

  history:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    timeout-minutes: 120
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
        with: { fetch-depth: 0, persist-credentials: false }
      - id: benchtrail
        uses: ./.github/actions/benchtrail
        with:
          command: history
          arguments: |
            --package=cargo-benchtrail
            --max-time=45s
      - uses: actions/upload-artifact@v7
        with:
          name: own-report
          path: ${{ steps.benchtrail.outputs.report }}
          overwrite: true
