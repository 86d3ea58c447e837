#!/usr/bin/env bash
# Puts a program in .tools/NAME/bin unless it is there already, and prints that folder.
#
#   tools/install.sh helm3|helm4|kustomize|helmfile|flux|crane|kyverno|browser|shellcheck|actionlint|jq|kubernetes-1.MINOR
#
# Programs come from conda-forge where there is a conda client. Without one, helm comes from its
# official release, and any other program must be on PATH.
set -euo pipefail

name=${1:?usage: tools/install.sh NAME}
prefix=$(cd "$(dirname "$0")/.." && pwd)/.tools/$name

case $name in
  helm3) program=helm release=3.19.0 packages=("kubernetes-helm=$release") ;;
  helm4) program=helm release=4.2.0 packages=("kubernetes-helm=$release") ;;
  kyverno) program=kyverno packages=(kyverno-cli) ;;
  kubernetes-1.*) program=kube-apiserver packages=("kubernetes-server=${name#*-}" etcd) ;;
  browser) program=geckodriver packages=(firefox geckodriver gtk3 alsa-lib dbus) ;;
  kustomize | helmfile | flux | crane | shellcheck | actionlint | jq) program=$name packages=("$name") ;;
  *) echo "install.sh: unknown program $name" >&2 && exit 2 ;;
esac

install() {
  local client
  for client in micromamba mamba conda; do
    if command -v "$client" >/dev/null; then
      rm -rf "$prefix"
      "$client" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${packages[@]}"
      return
    fi
  done
  if [[ $program == helm ]]; then
    "$(dirname "$0")/get.sh" helm "$prefix/bin" "$release"
  elif command -v "$program" >/dev/null; then
    mkdir -p "$prefix/bin"
    ln -sf "$(command -v "$program")" "$prefix/bin/"
  else
    echo "install.sh: $program is missing; install it, or a conda client such as micromamba"
    exit 1
  fi
}

[[ -x $prefix/bin/$program ]] || install >&2
echo "$prefix/bin"
