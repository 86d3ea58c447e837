#!/usr/bin/env bash
# Runs this checkout's version of chartproof for pre-commit, and gets it the first time.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
[[ -x $root/.tools/hook/chartproof ]] || "$root/tools/get.sh" chartproof "$root/.tools/hook"
exec "$root/.tools/hook/chartproof" "$@"
