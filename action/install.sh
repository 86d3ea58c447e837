#!/usr/bin/env bash
# Puts chartproof, helm and kubeconform on the job's PATH, and kustomize and helmfile if the repository needs them.
# The folder is cached between runs.
set -euo pipefail

bin=$RUNNER_TEMP/chartproof-bin/bin
get() { # NAME VERSION
  [[ $2 == none || -x $bin/$1 ]] || "$(dirname "$0")/../tools/get.sh" "$1" "$bin" "$2"
}

has() { # PATHSPEC PATTERN: whether such a file has such a line
  git -C "${WORKING_DIRECTORY:-.}" grep --quiet --extended-regexp -e "$2" -- ":(top,icase)$1" 2>/dev/null
}

get chartproof "${CHARTPROOF_VERSION:-}"
get helm "$HELM_VERSION"
get kubeconform "$KUBECONFORM_VERSION"
if has '*kustomization*' . || has '*.y*ml' 'toolkit\.fluxcd\.io/|^ *kustomize:'; then
  get kustomize "$KUSTOMIZE_VERSION"
fi
if has '*helmfile*' . || has '*.y*ml*' '^releases: *(#.*)?.?$'; then
  get helmfile "$HELMFILE_VERSION"
fi
echo "$bin" >>"$GITHUB_PATH"
