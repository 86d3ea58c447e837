#!/usr/bin/env bash
# Fuzzes each of the targets in src/fuzzing.rs, or those that are named, for FUZZ_SECONDS (default 600).
# Needs `cargo install --locked cargo-fuzz`. The inputs that it learns stay in corpus/.
# shellcheck disable=SC2016 # the seeds have dollars of their own
set -euo pipefail
cd "$(dirname "$0")/.."

seed() { # TARGET FOLDER
  case $1 in
    tracer | prover) cp examples/streamer/templates/* "$2" && sed 's/.*/{{ & }}/' tests/data/template-calls.txt | split -l 1 -a 4 - "$2/" ;;
    manifests) cat snapshots/hello/* snapshots/streamer/* | split -l 90 -a 4 - "$2/" ;;
    secrets) printf 'password: ab-12-cd|password: ef-34-gh|YWJjZGVmZ2hpamts' >"$2/seed" ;;
    matrix) cp matrix/*.yaml docs/pulsar.yaml "$2" ;;
    stored) cp tests/data/format-1/*.{json,accepted.yaml} "$2" ;;
    words) printf '%s\n' 'a.b[name=c]["d"][0]' '>=1.2-0 || ~2.x|1.2.3' '1.25..1.30' '1.5Gi' 'oci://h/a:1@sha256:0' \
      'a[0].b={c,d},e=null' '!*.y[a-z]ml|a.yaml' "a: \${A:=b} \${A/x/y} \${A:1:2}|xyz" | split -l 1 - "$2/" ;;
    archives) printf 'Chart.yaml=name: a|charts/b/Chart.yaml=name: b|charts/c.tgz=' >"$2/seed" ;;
    snapshots) head -qn 12 snapshots/streamer/* | split -l 24 - "$2/" ;;
    releases) csplit --quiet --prefix "$2/" tests/data/fuzz-releases.yaml '/^# next/' '{*}' ;;
    examples)
      printf 'a: {}\n# b:\n#   - c: "{{ .d }}"\n|tests:\n- {it: a, set: {"b[0].c": 1}, values: [a.yaml], release: {name: a}}' >"$2/suite"
      printf 'h/a:1.2|{"properties": {"a": {"$ref": "#/$defs/b"}}, "$defs": {"b": {"enum": [1], "examples": [2]}}}' >"$2/schema"
      printf 'spec: {containers: [{name: a}], nodeName: a}|{"spec": {"containers": []}}' >"$2/pod"
      ;;
    *) echo "fuzz.sh: there is no target $1" >&2 && exit 2 ;;
  esac
}

targets=("$@")
((${#targets[@]})) || targets=(tracer prover manifests secrets matrix stored words archives snapshots releases examples)
for target in "${targets[@]}"; do
  mkdir -p "corpus/$target"
  seed "$target" "corpus/$target"
  # Link-time optimisation would add minutes to the build.
  FUZZ_TARGET=$target CARGO_PROFILE_RELEASE_LTO=off cargo fuzz run --fuzz-dir . --features fuzzer --sanitizer none \
    --codegen-units 16 fuzz "corpus/$target" -- -max_total_time="${FUZZ_SECONDS:-600}" -max_len=8192 -timeout=20
done
