#!/usr/bin/env bash
# Runs the gate and writes its reports. A later step fails the job, so that the comment comes first.
set -euo pipefail

reports=$(mktemp -d "$RUNNER_TEMP/chartproof-reports.XXXXXX")
args=()
# xargs splits at spaces and honours quotes, but runs and expands nothing.
if [[ ${ARGS:-} == *[![:space:]]* ]]; then
  xargs printf '%s\0' <<<"$ARGS" >"$reports/args"
  while IFS= read -r -d '' arg; do args+=("$arg"); done <"$reports/args"
  rm "$reports/args"
fi

fetch=(git fetch --quiet --no-tags)
[[ $(git rev-parse --is-shallow-repository) == false ]] || fetch+=(--unshallow)
fetch+=(origin "$(git rev-parse HEAD)")
base=${MERGE_QUEUE_BASE:-}
if [[ -n ${GITHUB_BASE_REF:-} ]]; then
  fetch+=("+refs/heads/$GITHUB_BASE_REF:refs/remotes/origin/$GITHUB_BASE_REF")
  base=origin/$GITHUB_BASE_REF
else
  fetch+=('+refs/heads/*:refs/remotes/origin/*')
fi
# On the command line, so that the pull request's own matrix file cannot choose its baseline.
[[ -z $base || " ${args[*]-} " =~ \ --(no-)?base[\ =] ]] || args+=(--base "$base")
"${fetch[@]}" || echo '::warning::The history could not be fetched; check out with fetch-depth: 0.'

# `pull_request_target` checks the base branch out, which would be compared with itself.
checks_the_pull_request() {
  [[ -z ${PULL_REQUEST_HEAD:-} || " ${args[*]-} " =~ \ --head[\ =] ]] && return
  git merge-base --is-ancestor "$PULL_REQUEST_HEAD" HEAD 2>/dev/null && return
  echo "::error::The checkout lacks the pull request's commit $PULL_REQUEST_HEAD; give it to actions/checkout as its ref."
  return 2
}

status=0
checks_the_pull_request && chartproof check ${args[@]+"${args[@]}"} \
  --output "json=$reports/report.json" --output "markdown=$reports/report.md" --output "html=$reports/report.html" \
  --output "sarif=$reports/report.sarif" --output "junit=$reports/report.xml" --output "github=$reports/annotations" || status=$?

if [[ -f $reports/report.md ]]; then
  cat "$reports/annotations"
else
  cp "$(dirname "$0")/no-report.md" "$reports/report.md"
fi
cat "$reports/report.md" >>"$GITHUB_STEP_SUMMARY"
printf 'status=%s\nreports=%s\n' "$status" "$reports" >>"$GITHUB_OUTPUT"
