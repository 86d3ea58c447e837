#!/usr/bin/env bash
# Measures the proof on real commits, in time against one render by helm and in memory against `diff`, which has no proof.
#
# Each line of the input is `CLONE BASE HEAD CHART`, and then any further flags. Needs chartproof, helm and GNU time.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

median() { sort -g | awk '{ all[NR] = $1 } END { print all[int((NR + 1) / 2)] }'; }

peak() { # COMMAND FLAGS...: prints the memory of the largest process, in MiB
  (cd "$work/repo" && command time -o "$work/memory" -f %M chartproof "$@" --offline --no-cache -j 1 -v) >/dev/null 2>"$work/log" || true
  echo $(($(tail -n 1 "$work/memory") / 1024))
}

while read -r clone base head chart flags; do
  read -ra flags <<<"$flags"
  rm -rf "$work/repo"
  git clone --quiet --shared --no-checkout "$clone" "$work/repo"
  git -C "$work/repo" checkout --quiet "$head"
  echo "{chart: '$work/repo/$chart', explore: false, wiring: false, lint: false}" >"$work/matrix.yaml"
  without=$(peak diff --matrix "$work/matrix.yaml" --base "$base" "${flags[@]}")
  with=$(peak check --matrix "$work/matrix.yaml" --base "$base" "${flags[@]}")
  proof=$(sed -n 's/.* proving .* took \([0-9]*\) ms.*/\1/p' "$work/log" | median)
  helm=$(sed -n 's/.* ran in \([0-9]*\) ms: helm template.*/\1/p' "$work/log" | median)
  [[ -n $proof && -n $helm ]] || continue
  echo "$proof $helm $((with - without))" >>"$work/all"
  echo "$chart at ${head:0:7}: proof $proof ms, helm $helm ms, $((with - without)) MiB more"
done

echo "$(wc -l <"$work/all") commits: a proof takes $(awk '{ print $1 / $2 }' "$work/all" | median) renders as a median," \
  "and at most $(cut -d ' ' -f 3 "$work/all" | sort -n | tail -n 1) MiB more"
