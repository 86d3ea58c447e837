#!/usr/bin/env bash
# Checks the example charts, then makes a bad change in a scratch repository for the gate to catch.
# Needs chartproof and helm on PATH; `make demo` sees to that.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R "$root/examples" "$root/matrix" "$work"
[[ ! -d $root/snapshots ]] || cp -R "$root/snapshots" "$work"
cd "$work"
git init --quiet --initial-branch main
git add .
git -c user.name=demo -c user.email=demo@example.invalid -c commit.gpgsign=false commit --quiet --message 'The example charts'

printf '\n== The example matrices, unchanged\n$ chartproof check\n'
chartproof check --base main

printf '\n== A tidy-up gives the upgrade hook all the scheduling values of its component\n'
hook=examples/streamer/templates/coordinator-upgrade.yaml
sed 's/(omit .Values.coordinator "antiAffinity")/.Values.coordinator/' "$root/$hook" >"$hook"
printf '$ chartproof check examples/streamer --cell "default+pinning=unset"\n'
status=0
chartproof check examples/streamer --base main --cell 'default+pinning=unset' || status=$?
if ((status != 1)); then
  echo "demo: the gate should have failed with status 1, and gave $status" >&2
  exit 1
fi
printf '\nThe gate failed, as it should.\n'
