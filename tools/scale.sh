#!/usr/bin/env bash
# Times `chartproof check` on a generated job, and on one that is ten times as large in one respect.
#
#   tools/scale.sh [templates|values|cells|releases|lines|helpers|guards]...
#
# Needs chartproof, helm and GNU time. Memory is that of the largest process, which may be helm.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

workload() { # NAME
  cat <<YAML
apiVersion: apps/v1
kind: Deployment
metadata: {name: "{{ .Release.Name }}-$1"}
spec:
  selector: {matchLabels: {app: $1}}
  template:
    metadata: {labels: {app: $1}}
    spec:
      {{- with .Values.$1.nodeSelector }}
      nodeSelector: {{ toJson . }}
      {{- end }}
      containers:
        - name: a
          image: {{ .Values.image }}
YAML
}

chart() { # WORKLOADS
  mkdir -p chart/templates
  echo '{apiVersion: v2, name: app, version: 1.0.0}' >chart/Chart.yaml
  echo 'image: a' >chart/values.yaml
  for number in $(seq "$1"); do
    workload "w$number" >"chart/templates/w$number.yaml"
    echo "w$number: {nodeSelector: {}}" >>chart/values.yaml
  done
}

variables() { # COUNT TEXT
  echo '          env:'
  for number in $(seq "$1"); do echo "            - {name: V$number, value: '$2{{ .Values.v$number.word }}'}"; done
}

commit() {
  git init --quiet
  git add .
  git -c user.name=scale -c user.email=scale@example.invalid commit --quiet --message base
}

reword() { # EXPRESSION FILE
  sed "$1" "$2" >reworded && mv reworded "$2"
}

# Each commits a baseline, and then changes it.
generate() { # RESPECT SIZE
  chart "$([[ $1 == templates ]] && echo "$2" || echo 5)"
  case $1 in
    values | lines)
      for number in $(seq "$2"); do echo "v$number: {word: a}"; done >>chart/values.yaml
      variables "$2" '' >>chart/templates/w1.yaml
      ;;
    helpers)
      for number in $(seq "$2"); do
        echo "{{ define \"h$number\" }}{{ .Values.v$number | default \"a\" | quote }}{{ end }}" >>chart/templates/_helpers.tpl
        echo "        - {key: k$number, value: {{ include \"h$number\" . }} }"
      done >tolerations
      ;;
    guards)
      for number in $(seq "$2"); do
        echo "        {{- if and .Values.v$number (not .Values.off) }}"
        echo "        - {key: k$number, value: a}"
        echo '        {{- end }}'
      done >tolerations
      ;;
    cells)
      echo '{chart: chart, kube_versions: 1.26..1.35, cases: [' >chartproof.yaml
      for number in $(seq $(($2 / 10))); do echo "{name: c$number, set: {w2.nodeSelector.case: c$number}},"; done >>chartproof.yaml
      echo ']}' >>chartproof.yaml
      ;;
    releases)
      for number in $(seq "$2"); do
        echo "--- {apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: r$number},
          spec: {source: {repoURL: 'https://git.example/own', path: chart}}}" >"r$number.yaml"
      done
      ;;
  esac
  if [[ -f tolerations ]]; then echo '      tolerations:' | cat - tolerations >>chart/templates/w1.yaml; fi
  commit
  echo '          workingDir: /a' >>chart/templates/w2.yaml
  if [[ $1 == lines ]]; then { workload w1 && variables "$2" x; } >chart/templates/w1.yaml; fi
  # Each helper and guard is reworded, so that the proof has to go through all of them.
  case $1 in
    helpers) reword 's/\(.Values.v[0-9]*\) | default "a"/default "a" \1/' chart/templates/_helpers.tpl ;;
    guards) reword 's/and \(.Values.v[0-9]*\) (not .Values.off)/and (not .Values.off) \1/' chart/templates/w1.yaml ;;
  esac
}

respects=("$@")
((${#respects[@]})) || respects=(templates values cells releases lines helpers guards)
for respect in "${respects[@]}"; do
  case $respect in
    templates | releases) usual=30 ;;
    values) usual=500 ;;
    cells | lines | helpers | guards) usual=100 ;;
    *) echo "scale.sh: there is no respect $respect" >&2 && exit 2 ;;
  esac
  for size in $usual $((usual * 10)); do
    mkdir "$work/$respect-$size" && cd "$work/$respect-$size"
    generate "$respect" "$size"
    command time -f "$respect $size: %e s, %U s of CPU, %M KB" \
      chartproof check --base HEAD --offline --no-cache --validator builtin >../report
    head -n 1 ../report | cut -c 1-80
  done
done
