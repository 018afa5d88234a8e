name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/cache@v6
        with:
          path: |
            ~/.cache/benchtrail-encoder
            ~/.cargo/registry
            target
          key: ci-${{ runner.os }}-${{ hashFiles('Cargo.lock') }}
          restore-keys: ci-${{ runner.os }}-
      - run: .ci/run

  oldest-rust:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: |
          oldest=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' harness/Cargo.toml)
          rustup toolchain install "$oldest" --profile minimal
          cargo "+$oldest" test --locked -p cargo-benchtrail --test benchtrail -- manual:: reach:: real_divan::

  # The integration tests use Unix tools, so these systems get the unit tests and one real walk.
  portable:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: cargo clippy --workspace --exclude encoder --locked -- --deny warnings
      - run: cargo test --workspace --exclude encoder --lib
      - run: cargo test -p cargo-benchtrail --test benchtrail the_newest_divan
