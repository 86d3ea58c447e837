name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - name: Install kubeconform
        run: |
          tools/get.sh kubeconform "$RUNNER_TEMP/kubeconform" 0.7.0
          echo "$RUNNER_TEMP/kubeconform" >>"$GITHUB_PATH"
      - run: make test
        env:
          CHARTPROOF_REQUIRE_KUBECONFORM: "1"
