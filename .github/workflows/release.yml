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
          # Not the latest, since the binaries need a C library as new as their image's.
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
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
      - shell: bash
        env:
          TARGET: ${{ matrix.target }}
        run: |
          cargo install --locked --path harness --target "$TARGET" --root staged
          [[ $(staged/bin/cargo-benchtrail --version) == *" ${GITHUB_REF_NAME#v}" ]]
          cp LICENSE-* staged/bin
          tar --create --gzip --file "cargo-benchtrail-$TARGET.tgz" --directory staged/bin .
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
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum -- *.tgz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes -- *.tgz SHA256SUMS
