#!/usr/bin/env bash
# Puts chartproof, helm and kubeconform on the job's PATH. The folder is cached between runs.
set -euo pipefail

bin=$RUNNER_TEMP/chartproof-bin/bin
mkdir -p "$bin"
system=$(uname -s | tr '[:upper:]' '[:lower:]')-$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')

download() { # FOLDER-URL ARCHIVE CHECKSUM-FILE MEMBER
  local work
  work=$(mktemp -d)
  curl -fsSL --retry 3 -o "$work/$2" "$1/$2"
  curl -fsSL --retry 3 "$1/$3" | grep -F -- " $2" >"$work/checksum"
  (cd "$work" && shasum -a 256 -c checksum && tar -xzf "$2" && mv "$4" "$bin/")
}

[[ -x $bin/chartproof ]] || cargo install --locked --path "$GITHUB_ACTION_PATH" --root "${bin%/bin}"

helm=helm-v${HELM_VERSION#v}-$system.tar.gz
[[ -x $bin/helm ]] || download "${HELM_DOWNLOADS:-https://get.helm.sh}" "$helm" "$helm.sha256sum" "$system/helm"

if [[ $KUBECONFORM_VERSION != none && ! -x $bin/kubeconform ]]; then
  releases=${KUBECONFORM_DOWNLOADS:-https://github.com/yannh/kubeconform/releases/download}
  download "$releases/v${KUBECONFORM_VERSION#v}" "kubeconform-$system.tar.gz" CHECKSUMS kubeconform
fi
echo "$bin" >>"$GITHUB_PATH"
