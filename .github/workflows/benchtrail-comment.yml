# Posts the gate's result, also for forks and Dependabot. It may write, so it runs only the
# default branch's code, and treats the artifact as untrusted data.
name: Benchmark comment

on:
  workflow_run:
    workflows: [Benchmark gate]
    types: [completed]

permissions:
  actions: read
  contents: read
  pull-requests: write

concurrency:
  group: benchtrail-comment-${{ github.event.workflow_run.head_sha }}

jobs:
  comment:
    if: github.event.workflow_run.event == 'pull_request' && github.event.workflow_run.conclusion != 'cancelled'
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - continue-on-error: true
        uses: actions/download-artifact@v8
        with:
          name: benchtrail-comparison
          path: ${{ runner.temp }}/benchtrail
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - uses: ./.github/actions/benchtrail
        with:
          command: comment
