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
          release=https://github.com/yannh/kubeconform/releases/download/v0.7.0
          mkdir "$RUNNER_TEMP/kubeconform" && cd "$RUNNER_TEMP/kubeconform"
          curl -fsSL --remote-name-all "$release/kubeconform-linux-amd64.tar.gz" "$release/CHECKSUMS"
          sha256sum --check --ignore-missing CHECKSUMS
          tar -xzf kubeconform-linux-amd64.tar.gz
          pwd >>"$GITHUB_PATH"
      - run: make test
        env:
          CHARTPROOF_REQUIRE_KUBECONFORM: "1"
