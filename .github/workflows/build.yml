# Builds and tests every change on hosted machines, with no GPU and no secret.
name: build

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: build-${{ github.ref }}
  cancel-in-progress: true

jobs:
  cpu:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1  # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-java@b6effb05e454b25005698d916606bdc6ffcbf961  # v5.7.0
        with:
          distribution: temurin
          java-version: "25"
      - name: Lint and test
        run: mvn -B -ntp -Plint -Dlong-tests verify
      - name: Qualify the cpu profile
        run: |
          ./kvbridge qualify --profile cpu --out "$RUNNER_TEMP/report"
          ./kvbridge check-report "$RUNNER_TEMP/report" --profile cpu --commit "$GITHUB_SHA"
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f  # v7.0.0
        if: always()
        with:
          name: report-cpu-${{ matrix.os }}
          path: ${{ runner.temp }}/report
