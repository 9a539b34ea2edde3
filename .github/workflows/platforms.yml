name: Metal and DX12

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    name: ${{ matrix.backend }} on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: macos-15, backend: metal }
          # The adapter is WARP, Windows's own software driver.
          - { os: windows-2025, backend: dx12 }
    env:
      WGPU_BACKEND: ${{ matrix.backend }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - name: Install Rust
        run: rustup toolchain install stable --profile minimal && rustup default stable
      - name: Install sqlite3, which builds PROJ's database
        if: runner.os == 'Windows'
        run: choco install --no-progress sqlite
      - uses: Swatinem/rust-cache@v2
      - name: The GPU gives the CPU's digest
        run: |
          cargo run --locked -p treefold-cli -- devices
          for device in gpu cpu; do
            cargo run --locked -p treefold-cli -- selftest --device $device | tee $device.txt
          done
          test "$(grep -o 'digest .*' gpu.txt)" = "$(grep -o 'digest .*' cpu.txt)"
      - name: Tests
        run: cargo test --locked --no-fail-fast -p treefold -p treefold-raster -p treefold-zones -p treefold-cli
