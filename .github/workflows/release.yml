# Builds the wheels and the binaries for a tag, and attaches them to a draft release.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-22.04, name: linux-x86_64 }
          - { os: ubuntu-22.04-arm, name: linux-aarch64 }
          - { os: macos-15, name: macos-aarch64 }
          - { os: windows-2025, name: windows-x86_64 }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 150
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      # On Linux this builds in a container with an old C library, so it has a folder of its own.
      - uses: PyO3/maturin-action@v1
        with:
          rust-toolchain: "1.95"
          manylinux: "2_28"
          args: --release --manifest-path crates/fm-python/Cargo.toml --target-dir target-wheel --out dist
      - run: cargo build --release --locked --package fm-cli
      - name: Use both
        run: |
          python -m pip install dist/*.whl
          cp examples/data/penguins.csv .
          python xtask/outsiders/package.py
          target/release/fm sample from-python -n 5
      - name: Pack the binary
        env:
          NAME: fm-${{ matrix.name }}
          BINARY: ${{ runner.os == 'Windows' && 'fm.exe' || 'fm' }}
        run: |
          mkdir "$NAME"
          cp "target/release/$BINARY" README.md LICENSE-MIT LICENSE-APACHE "$NAME"
          tar -czf "dist/$NAME.tar.gz" "$NAME"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: dist

  release:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --repo "$GITHUB_REPOSITORY" --notes "See CHANGELOG.md."
        env:
          GH_TOKEN: ${{ github.token }}
