name: test
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { system: ubuntu-latest, tests: "" }
          # Many of the other tests need Linux's sandbox or a Unix shell.
          - { system: macos-latest, tests: "--test cli cases::" }
          - { system: windows-latest, tests: "--test cli cases::" }
    runs-on: ${{ matrix.system }}
    steps:
      - uses: actions/checkout@v4
      - run: cargo clippy --locked -- --deny warnings
      - run: cargo test --locked ${{ matrix.tests }}

  action:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: ./
        with:
          working-directory: test-crates/coverage-sample
          arguments: --fail-under 75 --format github
