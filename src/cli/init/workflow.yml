name: chartproof

on:
  pull_request:
  merge_group: # a required check must run in a merge queue too
  push: # fills the caches that new pull requests start from
    branches: [BRANCH]

permissions:
  contents: read
  pull-requests: write # for the comment; without it the check still gates

concurrency:
  group: chartproof-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  chartproof:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: ACTION
