#!/usr/bin/env bash
# Makes a change that the default render hides, in a scratch repository, for the gate to catch.
# Needs chartproof and helm on PATH; `make demo` sees to that.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R "$root/examples/hello" "$work/chart"
cd "$work"
git init --quiet --initial-branch main
git add .
git -c user.name=demo -c user.email=demo@example.invalid -c commit.gpgsign=false commit --quiet --message 'A chart'
before=$(helm template chart)

sed 's/with .Values.nodeSelector/with and (gt (int .Values.replicas) 1) .Values.nodeSelector/' \
  "$root/examples/hello/templates/deployment.yaml" >chart/templates/deployment.yaml
printf '\n== A pull request says: a single replica may run anywhere\n'
git --no-pager diff --unified=1 | tail -n +6
[[ $(helm template chart) == "$before" ]]
printf '\n== helm template prints the same as before\n\n$ chartproof check\n'

status=0
chartproof check --base main || status=$?
if ((status != 1)); then
  echo "demo: the gate should have failed with status 1, and gave $status" >&2
  exit 1
fi
