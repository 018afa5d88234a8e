# Publishes the report on GitHub Pages whenever history has grown. It builds nothing.
# It refuses to replace another site, or to make a private repository's results public, until `arguments` says so.
name: Benchmark pages

on:
  workflow_run:
    workflows: [Benchmark history, Benchmark backfill]
    types: [completed]
    branches: ["main"]
  workflow_dispatch:

permissions:
  contents: read
  deployments: read
  pages: write
  id-token: write

concurrency:
  group: benchtrail-pages

jobs:
  publish:
    if: github.event.workflow_run.conclusion != 'cancelled'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    environment:
      name: github-pages
      url: ${{ steps.benchtrail.outputs.page-url }}
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: ./.github/actions/benchtrail
        id: benchtrail
        with:
          command: publish
          arguments: ""
          working-directory: "."
