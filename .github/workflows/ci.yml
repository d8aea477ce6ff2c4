name: CI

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

defaults:
  run:
    shell: bash

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: python3 packaging/start.py check

  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
        python: [pinned, "3.15"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
      - name: Replace the pinned version, which start.py prefers
        if: matrix.python != 'pinned'
        run: echo "${{ matrix.python }}" > .python-version
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - name: Install the tools of the tests that use a real window or a second renderer
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends xvfb xauth xdotool poppler-utils librsvg2-bin
      - run: python3 packaging/start.py test

  build:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: python3 packaging/start.py build
      - name: Archive the app, since an artifact keeps no permissions or symbolic links
        env:
          APP_NAME: ${{ runner.os == 'macOS' && 'Churnscope.app' || 'churnscope' }}
        run: tar -czf "churnscope-$RUNNER_OS-$RUNNER_ARCH.tar.gz" -C dist "$APP_NAME"
      - uses: actions/upload-artifact@v7
        with:
          name: churnscope-${{ runner.os }}-${{ runner.arch }}
          path: churnscope-*.tar.gz
          if-no-files-found: error
