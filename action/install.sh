#!/usr/bin/env bash
# Puts chartproof, helm and kubeconform on the job's PATH. The folder is cached between runs.
set -euo pipefail

bin=$RUNNER_TEMP/chartproof-bin/bin
get() { # NAME VERSION
  [[ $2 == none || -x $bin/$1 ]] || "$(dirname "$0")/../tools/get.sh" "$1" "$bin" "$2"
}

get chartproof "${CHARTPROOF_VERSION:-}"
get helm "$HELM_VERSION"
get kubeconform "$KUBECONFORM_VERSION"
echo "$bin" >>"$GITHUB_PATH"
