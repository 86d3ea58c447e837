.PHONY: demo test lint bench scale agree soundness oracle fuzz

# A helm on PATH serves the demo and the benchmark; the tests pin both major versions.
WITH_HELM = if ! command -v helm >/dev/null; then helm=$$(tools/install.sh helm4) || exit; PATH="$$helm:$$PATH"; fi
BUILT = $(or $(CARGO_TARGET_DIR),$(CURDIR)/target)

# These depend on helm's version, so they run with both.
ABOUT_HELM = dependencies:: helm_charts:: noise:: offline:: published:: snapshots:: tracer:: \
  upgrades:: action::helm_ faults::a_faulty hazards::each_ \
  properties::the_tracer secrets::helms_ speed::an_abridged speed::only_ untrusted::no_

demo:
	cargo build --locked
	@$(WITH_HELM); PATH="$(BUILT)/debug:$$PATH" tools/demo.sh

test: lint
	tools/install.sh helm3
	tools/install.sh helm4
	CHARTPROOF_TEST_HELM=helm4 cargo test --locked
	CHARTPROOF_TEST_HELM=helm3 cargo test --locked --test cli -- $(ABOUT_HELM)

lint:
	cargo fmt --check
	cargo clippy --locked --features fuzzing --all-targets -- -D warnings
	"$$(tools/install.sh shellcheck)/shellcheck" .ci/run tools/*.sh action/*.sh
	PATH="$(CURDIR)/.tools/shellcheck/bin:$$PATH" "$$(tools/install.sh actionlint)/actionlint"

# make bench CHART=path/to/chart CASES='path/to/*.yaml' [COMMON=values.yaml] [SET=a=b] [OMIT=dependency]
# make bench RELEASES=path/to/clone ARCHIVES=/path/to/charts
bench:
	cargo build --locked --profile dist
	@$(WITH_HELM); PATH="$(BUILT)/dist:$$PATH" tools/bench.sh

scale:
	cargo build --locked --profile dist
	@$(WITH_HELM); PATH="$(BUILT)/dist:$$PATH" tools/scale.sh

# make agree CHARTS=folder: the tracer against helm, on each chart's defaults and each of its `ci/` files.
agree:
	cargo build --locked --profile dist
	@$(WITH_HELM); "$(BUILT)/dist/chartproof" agree --no-cache "$(CHARTS)"

# make soundness CHARTS=folder [EDITS=20] [SEED=0]: edits each chart by machine, and looks for a proof that is wrong.
EDITS ?= 20
SEED ?= 0
soundness:
	cargo build --locked --profile dist
	@$(WITH_HELM); "$(BUILT)/dist/chartproof" soundness --no-cache --offline --edits $(EDITS) --seed $(SEED) "$(CHARTS)"

# Compares placement, admission and upgrades with a real control plane on loopback.
KUBERNETES ?= 1.34
oracle:
	tools/install.sh kubernetes-$(KUBERNETES)
	CHARTPROOF_TEST_KUBERNETES=$(KUBERNETES) cargo test --locked --test cli oracle -- --ignored --nocapture --test-threads 1

fuzz:
	tools/fuzz.sh
