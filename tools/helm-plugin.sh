#!/usr/bin/env bash
# `helm chartproof`. It uses the chartproof on PATH, or one that it got when it was installed.
set -euo pipefail

own=$HELM_PLUGIN_DIR/.tools/plugin
if [[ ${1:-} == --build ]]; then
  command -v chartproof >/dev/null || "$HELM_PLUGIN_DIR/tools/get.sh" chartproof "$own/bin"
  exit
fi

# Helm takes -n for itself, and leaves the namespace in a variable.
case ${HELM_NAMESPACE:-default}:${1:-} in
  default:*) ;;
  *:check | *:diff | *:validate | *:list | *:render | *:snapshot | *:accept | *:wiring | *:coverage | *:place)
    echo "chartproof: using helm's namespace, $HELM_NAMESPACE; with -n default the matrix decides" >&2
    set -- "$@" --namespace "$HELM_NAMESPACE"
    ;;
esac
PATH=$PATH:$own/bin exec chartproof "$@"
