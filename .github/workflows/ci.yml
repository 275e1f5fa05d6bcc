name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    name: ${{ matrix.name }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        include:
          # Only Linux lacks an adapter, which the script installs.
          - { name: Linux (Vulkan), os: ubuntu-latest, command: scripts/test }
          - { name: macOS (Metal), os: macos-latest, command: cargo test }
          - { name: Windows (DX12), os: windows-latest, command: cargo test }
    steps:
      - name: Keep line endings as committed
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
      - run: rustup default stable
      - uses: Swatinem/rust-cache@v2
      - run: ${{ matrix.command }} --no-fail-fast
