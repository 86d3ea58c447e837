#!/usr/bin/env bash
# Puts a program's released binary in a folder, once its SHA-256 is right.
#
#   tools/get.sh chartproof|helm|kubeconform|kustomize|helmfile FOLDER [VERSION]
#
# chartproof's version is by default that of this checkout. The checkout is built instead if the
# release has no binary for this machine, or if the version is `source`.
#
#   NAME_DOWNLOADS      a mirror for that program, such as HELM_DOWNLOADS
#   CHARTPROOF_SHA256   the digest that its archive must have
set -euo pipefail

name=${1:?usage: tools/get.sh NAME FOLDER [VERSION]} folder=${2:?name a folder} version=${3:-}
version=${version#v}
root=$(cd "$(dirname "$0")/.." && pwd)
system=$(uname -s | tr '[:upper:]' '[:lower:]')
machine=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Fails if there is no such file. A wrong digest ends the script.
download() { # FOLDER-URL ARCHIVE CHECKSUM-FILE MEMBER [DIGEST]
  local wanted=${5:-} found
  if [[ -z $wanted ]]; then
    curl -fsSL --retry 3 -o "$work/checksums" "$1/$3" || return
    wanted=$(awk -v file="$2" '$2 == file || $2 == "*" file { print $1 }' "$work/checksums")
  fi
  [[ -n $wanted ]] && curl -fsSL --retry 3 -o "$work/archive" "$1/$2" || return
  found=$(if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi <"$work/archive")
  if [[ ${found%% *} != "$wanted" ]]; then
    echo "get.sh: $1/$2 has the SHA-256 ${found%% *}, and must have $wanted" >&2
    exit 1
  fi
  mkdir -p "$work/unpacked" "$folder"
  tar -xzf "$work/archive" -C "$work/unpacked" && mv "$work/unpacked/$4" "$folder/"
}

released_chartproof() {
  local target file=chartproof releases=${CHARTPROOF_DOWNLOADS:-https://github.com/chartproof/chartproof/releases/download}
  target=$(uname -m | sed 's/arm64/aarch64/')
  case $system in
    linux) target+=-unknown-linux-gnu ;;
    darwin) target+=-apple-darwin ;;
    *) target+=-pc-windows-msvc file=chartproof.exe ;;
  esac
  download "$releases/v$version" "chartproof-v$version-$target.tar.gz" SHA256SUMS "$file" "${CHARTPROOF_SHA256:-}" || return
  # It needs glibc, which Alpine lacks.
  "$folder/$file" --version >/dev/null || { rm "$folder/$file" && false; }
}

case $name in
  chartproof)
    own=$(sed -n 's/^version = "\(.*\)"/\1/p' "$root/Cargo.toml" | head -n 1)
    version=${version:-$own}
    if [[ $version != source ]]; then
      released_chartproof && exit
      echo "get.sh: release $version has no binary of chartproof that this machine can get" >&2
      [[ $version == "$own" && -z ${CHARTPROOF_SHA256:-} ]] || exit 1
    fi
    echo 'get.sh: building chartproof with cargo, which takes some minutes' >&2
    cargo install --locked --path "$root" --root "$work"
    mkdir -p "$folder"
    mv "$work"/bin/chartproof* "$folder/"
    ;;
  helm)
    archive=helm-v$version-$system-$machine.tar.gz
    download "${HELM_DOWNLOADS:-https://get.helm.sh}" "$archive" "$archive.sha256sum" "$system-$machine/helm"
    ;;
  kubeconform)
    releases=${KUBECONFORM_DOWNLOADS:-https://github.com/yannh/kubeconform/releases/download}
    download "$releases/v$version" "kubeconform-$system-$machine.tar.gz" CHECKSUMS kubeconform
    ;;
  kustomize)
    release=${KUSTOMIZE_DOWNLOADS:-https://github.com/kubernetes-sigs/kustomize/releases/download}/kustomize%2Fv$version
    download "$release" "kustomize_v${version}_${system}_$machine.tar.gz" checksums.txt kustomize
    ;;
  helmfile)
    release=${HELMFILE_DOWNLOADS:-https://github.com/helmfile/helmfile/releases/download}/v$version
    download "$release" "helmfile_${version}_${system}_$machine.tar.gz" "helmfile_${version}_checksums.txt" helmfile
    ;;
  *) echo "get.sh: unknown program $name" >&2 && exit 2 ;;
esac
