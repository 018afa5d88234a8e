# Attaches prebuilt binaries to the release of each version's tag.
name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

jobs:
  build:
    strategy:
      matrix:
        include:
          # These are static, so they run on any Linux.
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - if: runner.os == 'Linux'
        run: sudo apt-get update -qq && sudo apt-get install -qq --yes musl-tools
      - shell: bash
        env:
          TARGET: ${{ matrix.target }}
          CC_aarch64_unknown_linux_musl: musl-gcc
        run: |
          rustup target add "$TARGET"
          .ci/release address "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
          cargo install --locked --path harness --profile dist --target "$TARGET" --root staged
          [[ $(staged/bin/cargo-benchtrail --version) == *" ${GITHUB_REF_NAME#v}" ]]
          .ci/release pack "$TARGET" staged/bin/*
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: "*.tgz"

  publish:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sudo apt-get update -qq && sudo apt-get install -qq --yes minisign
          .ci/release address "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
          .ci/release seal "$GITHUB_REF_NAME"
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes --notes "$(cat notes.md)" \
            -- *.tgz *.tgz.sig SHA256SUMS install.sh binstall.toml
