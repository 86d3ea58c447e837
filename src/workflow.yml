name: chartproof

on: pull_request

permissions:
  contents: read
  pull-requests: write # for the comment; without it the check still gates

jobs:
  chartproof:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: ACTION
