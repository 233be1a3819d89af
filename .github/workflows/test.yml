name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        # The first gives an early answer.
        include:
          - { name: quick, flags: "", minutes: 30 }
          - { name: all, flags: --all, minutes: 90 }
    name: ${{ matrix.name }}
    timeout-minutes: ${{ matrix.minutes }}
    env:
      # Cargo.toml's rust-version. A newer one brings new lints, which would fail an unchanged tree.
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - uses: Swatinem/rust-cache@v2
      - uses: mamba-org/setup-micromamba@v2
      - name: Let tests make file systems and networks of their own
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: CHROMIUM="$(command -v google-chrome)" .ci/run ${{ matrix.flags }}
