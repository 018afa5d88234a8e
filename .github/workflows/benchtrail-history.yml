# Measures all that is still missing, keeps it on the data branch, and publishes the report.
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
    # Pages refuses two artifacts of one name, which a second attempt would leave.
    outputs:
      pages: github-pages-${{ github.run_attempt }}
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      - id: benchtrail
        uses: ./.github/actions/benchtrail
        with:
          command: history
          arguments: --slow
          working-directory: "."
      - uses: actions/upload-pages-artifact@v5
        with:
          name: github-pages-${{ github.run_attempt }}
          path: ${{ steps.benchtrail.outputs.report }}

  # This replaces the repository's Pages site. Remove it if you have another.
  publish:
    needs: measure
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v5
        with:
          artifact_name: ${{ needs.measure.outputs.pages }}
