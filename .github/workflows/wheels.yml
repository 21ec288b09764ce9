name: Wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheels:
    name: ${{ matrix.os }}, ${{ matrix.abi }} ABI
    runs-on: ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, macos-15-intel, windows-latest]
        # pip prefers a wheel for the exact Python, which reads Python objects faster. The stable
        # ABI serves Pythons that come out after the release, except for free-threaded ones.
        abi: [exact, stable]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Ask for the stable ABI
        if: matrix.abi == 'stable'
        shell: bash
        run: printf '%s\n' W2V_STABLE_ABI=1 'CIBW_BUILD=cp311-*' >> "$GITHUB_ENV"
      - name: Get a clang-cl that compiles the AVX kernels
        if: runner.os == 'Windows'
        run: choco upgrade llvm --yes --no-progress
      - run: python -m pip install "cibuildwheel~=4.4"
      - run: python -m cibuildwheel --output-dir dist
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ matrix.os }}-${{ matrix.abi }}
          path: dist/*.whl

  sdist:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.10"
      - run: python -m pip install build hypothesis pytest twine
      - run: python -m build --sdist
      - run: python -m twine check --strict dist/*.tar.gz
      - run: python -m pip install dist/*.tar.gz
      - run: python .ci/smoke.py
      - uses: actions/upload-artifact@v4
        with:
          name: sdist
          path: dist/*.tar.gz
