#!/usr/bin/env bash
# Times `chartproof check` beside the shell loop that it replaces, and prints the ratios.
#
# With no variables it uses the example chart. Otherwise:
#   CHART     a chart in a git repository     CASES   a glob of values files
#   COMMON    a values file for every case    SET     one KEY=VALUE for every case
#   OMIT      a dependency to leave out       BASE    the baseline (default HEAD)
#   VERSIONS  minor versions (default 25 to 36)
#   SCHEMAS   a kubeconform -schema-location for the two scripts; without it, or without
#             kubeconform, they only render, which flatters them
#
# With RELEASES it times a bare `check` of one commit instead:
#   RELEASES  a clone of a Flux or Argo CD repository, at that commit     ARCHIVES  a folder of its charts
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export CHARTPROOF_CACHE_DIR=$work/cache

measure() { # LABEL RUNS COMMAND...: prints the median
  local TIMEFORMAT='%R %U %S' seconds
  for _ in $(seq "$2"); do { time "${@:3}" 2>&3; } 3>&2 2>>"$work/times"; done
  seconds=$(sort -n "$work/times" | sed -n "$((($2 + 1) / 2))p")
  rm "$work/times"
  loop_seconds=${loop_seconds:-$seconds}
  awk -v label="$1" -v loop="${loop_seconds%% *}" '{ printf "%-52s %7.2f s %7.1fx %7.2f s of CPU\n", label, $1, loop / $1, $2 + $3 }' <<<"$seconds"
}

# shellcheck disable=SC2329 # `measure` calls them
if [[ -n ${RELEASES:-} ]]; then
  releases() {
    (cd "$RELEASES" && chartproof check --base "${BASE:-HEAD^}" --offline ${ARCHIVES:+--archives "$ARCHIVES"}) >/dev/null || (($? == 1))
  }
  cold_releases() { rm -rf "$CHARTPROOF_CACHE_DIR" && releases; }
  measure 'bare check, empty cache' 3 cold_releases
  measure 'bare check, again' 3 releases
  exit
fi

if [[ -z ${CHART:-} ]]; then
  cp -R "$root/examples" "$work/repo"
  git -C "$work/repo" init --quiet
  git -C "$work/repo" add .
  git -C "$work/repo" -c user.name=bench -c user.email=bench@example.invalid commit --quiet --message examples
  CHART=$work/repo/streamer CASES="$work/repo/streamer/ci/*-values.yaml"
  echo '# An edit, so that both sides must be rendered.' >>"$CHART/templates/config.yaml"
fi
absolute() { echo "$(cd "$(dirname "$1")" && pwd)/$(basename "$1")"; }
CHART=$(cd "$CHART" && pwd)
COMMON=${COMMON:+$(absolute "$COMMON")}
read -ra minors <<<"${VERSIONS:-$(seq -s ' ' 25 36)}"
cases=(/dev/null)
# shellcheck disable=SC2086 # CASES is a glob
for file in ${CASES:-}; do cases+=("$(absolute "$file")"); done

# The scripts get a chart whose dependencies are ready, outside their time.
cp -RL "$CHART" "$work/chart"
if [[ -n ${OMIT:-} ]]; then
  awk -v omit="$OMIT" '/^ *- /{skip = ($0 ~ "name: *" omit "$")} /^[a-z]/{skip = 0} !skip' "$CHART/Chart.yaml" >"$work/chart/Chart.yaml"
fi
sed "s|file://|file://$CHART/|" "$work/chart/Chart.yaml" >"$work/Chart.yaml"
mv "$work/Chart.yaml" "$work/chart/"
rm -f "$work/chart/Chart.lock"
helm dependency update "$work/chart" >/dev/null

render() { # MINOR FILE
  helm template test "$work/chart" --include-crds --kube-version "1.$1.0" ${COMMON:+-f "$COMMON"} -f "$2" ${SET:+--set "$SET"}
}
conform() { # MINOR FILE...
  if [[ -n ${SCHEMAS:-} ]]; then
    kubeconform -strict -ignore-missing-schemas -schema-location "$SCHEMAS" -kubernetes-version "1.$1.0" "${@:2}" || (($? == 1))
  else
    cat "${@:2}"
  fi >/dev/null
}
export -f render
export work COMMON=${COMMON:-} SET=${SET:-}

shell_loop() {
  for minor in "${minors[@]}"; do
    for file in "${cases[@]}"; do
      render "$minor" "$file" >"$work/one.yaml"
      conform "$minor" "$work/one.yaml"
    done
  done
}

tuned_script() {
  for minor in "${minors[@]}"; do
    mkdir -p "$work/$minor"
    # shellcheck disable=SC2016 # the child shell expands these
    printf '%s\0' "${cases[@]}" |
      xargs -0 -n 1 -P "$(getconf _NPROCESSORS_ONLN)" bash -c 'render "$0" "$1" >"$work/$0/$$.yaml"' "$minor"
    conform "$minor" "$work/$minor"/*.yaml
  done
}

matrix() { # EXTRA-LINE...
  printf '%s\n' "chart: '$CHART'" "kube_versions: [$(printf '1.%s,' "${minors[@]}")]" "$@" \
    ${COMMON:+"values: '$COMMON'"} ${OMIT:+"omit_dependencies: $OMIT"} 'cases:' >"$work/matrix.yaml"
  for file in "${cases[@]:1}"; do echo "  - each: '$file'" >>"$work/matrix.yaml"; done
}

check() { # VALIDATOR
  chartproof check --matrix "$work/matrix.yaml" --base "${BASE:-HEAD}" ${SET:+--set "$SET"} \
    --validator "$1" --format json >"$work/report.json" || (($? == 1))
}
cold() { rm -rf "$CHARTPROOF_CACHE_DIR" && check "$1"; }

echo "${#cases[@]} cases x ${#minors[@]} versions, helm $(helm version --short), $(getconf _NPROCESSORS_ONLN) cores"
[[ -n ${SCHEMAS:-} ]] || echo 'SCHEMAS is not set, so the two scripts render without validating.'
measure 'shell loop' 1 shell_loop
measure 'tuned script' 1 tuned_script
matrix
measure 'check, empty cache, builtin validator' 3 cold builtin
measure 'check, nothing changed' 3 check builtin
if command -v kubeconform >/dev/null; then measure 'check, empty cache, kubeconform' 3 cold kubeconform; fi
matrix 'explore: false' 'wiring: false' 'upgrade: false'
measure 'check, empty cache, no search, wiring or upgrades' 3 cold builtin

# The time of a trace beside helm's, for the defaults and each file in `ci/`.
chartproof agree --no-cache --jobs 1 "$work/chart" | head -n 1

# 3,000 workloads that each keep their pods apart, all with a new image.
for side in 1 2; do
  for number in $(seq 3000); do
    cat <<YAML
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: a$number}, spec: {replicas: 2, selector: {matchLabels: {app: a$number}},
  template: {metadata: {labels: {app: a$number}}, spec: {containers: [{name: a, image: "a:$side"}],
  affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
    {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: a$number}}}]}}}}}}
YAML
  done >"$work/many-$side.yaml"
done
git init --quiet "$work/many"
cp "$work/many-1.yaml" "$work/many/all.yaml"
git -C "$work/many" add .
git -C "$work/many" -c user.name=bench -c user.email=bench@example.invalid commit --quiet --message many
cp "$work/many-2.yaml" "$work/many/all.yaml"
TIMEFORMAT='check, 3,000 workloads with anti-affinity: %R s'
time chartproof check "$work/many/all.yaml" --base HEAD --validator builtin >/dev/null

# 50 workloads of 20 pods, each kept apart by host and spread by zone.
for number in $(seq 50); do
  selector="{matchLabels: {app: a$number}}"
  cat <<YAML
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: a$number}, spec: {replicas: 20, template: {
  metadata: {labels: {app: a$number}}, spec: {containers: [{name: a, resources: {requests: {cpu: 1}}}],
  topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, labelSelector: $selector}],
  affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
    {topologyKey: kubernetes.io/hostname, labelSelector: $selector}]}}}}}}
YAML
done >"$work/pods.yaml"
echo '{manifests: pods.yaml, clusters: {big: {pools: {name: node, count: 500, zones: [a, b, c], cpu: 4}}}}' >"$work/place.yaml"
TIMEFORMAT='place, 1,000 pods on 500 nodes: %R s'
time chartproof place --matrix "$work/place.yaml" --no-base >/dev/null
