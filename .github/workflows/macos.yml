name: macOS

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
    name: ${{ matrix.suite }} on ${{ matrix.system }}
    runs-on: ${{ matrix.system }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        system: [macos-15, macos-26]
        suite: [assumptions, plain, desktop, build]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - name: What skfiy assumes of macOS
        if: matrix.suite == 'assumptions'
        run: |
          brew install tmux
          python -m venv "$RUNNER_TEMP/skfiy"
          "$RUNNER_TEMP/skfiy/bin/pip" install .
          "$RUNNER_TEMP/skfiy/bin/skfiy" mac check --allow-foreground --output "$RUNNER_TEMP/mac-check.json"
      - name: Keep that report
        if: ${{ !cancelled() && matrix.suite == 'assumptions' }}
        uses: actions/upload-artifact@v7
        with:
          name: mac-check-${{ matrix.system }}
          path: ${{ runner.temp }}/mac-check.json
      - name: Every check and the plain tests
        if: matrix.suite == 'plain'
        run: |
          brew install tmux
          scripts/test
      - name: TextEdit, Calculator and skfiy.app
        if: matrix.suite == 'desktop'
        run: scripts/test-mac-desktop --basetemp "$RUNNER_TEMP/tests"
      - name: dist/skfiy and dist/skfiy.app
        if: matrix.suite == 'build'
        run: |
          scripts/build
          dist/skfiy demo --no-open
          dist/skfiy setup app
      - name: Keep the runs' reports
        if: failure() && matrix.suite == 'desktop'
        uses: actions/upload-artifact@v7
        with:
          name: runs-${{ matrix.system }}
          path: ${{ runner.temp }}/tests/**/runs
