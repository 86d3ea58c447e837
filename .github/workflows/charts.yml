name: charts

on: [pull_request, merge_group]

permissions:
  contents: read
  pull-requests: write

jobs:
  examples:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: ./
        with:
          args: --changed
          version: source
