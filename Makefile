# Where scripts/install puts conda-forge's programs. Root's is outside the checkout, since
# PostgreSQL then runs as another user, who must be able to read it.
export CONDA_PROGRAMS := $(if $(filter 0,$(shell id -u)),/opt/heatbalance-servers,$(CURDIR)/.servers)
export PATH := $(PATH):$(CONDA_PROGRAMS)/bin

DEMO_DIR ?= demo-data
LISTEN ?= 127.0.0.1:8080

.PHONY: demo test lint bench generated servers

demo: servers
	cargo run --locked -- up --demo --data-dir '$(DEMO_DIR)' --listen '$(LISTEN)'

test: servers .venv
	scripts/install influx openssl chromium chromedriver pdftotext
	cargo test --locked --workspace

lint: .venv console/node_modules
	scripts/install cc shellcheck luacheck
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	shellcheck .ci/run scripts/*
	luacheck --quiet --std luajit --globals init request wrk -- tests/bench
	.venv/bin/ruff check --no-cache --line-length 100 --extend-select ANN,B,I,UP tests/clients
	.venv/bin/ruff format --no-cache --line-length 100 --check tests/clients
	cd console && node_modules/.bin/eslint assets && node_modules/.bin/tsc

bench: servers
	scripts/install wrk influxd
	cargo bench --locked -p heatbalance --bench bench -- $(PARTS)

# Writes .sqlx/, docs/openapi.json, docs/inputs.md and the table in docs/events.md anew.
generated: servers
	pg_virtualenv scripts/describe-queries
	REGENERATE=1 cargo test --workspace --test it -- documentation:: manual:: the_manual_has

.venv: tests/clients/requirements.txt
	scripts/install python3-venv
	python3 -m venv $@
	$@/bin/pip install --quiet --requirement $<
	touch $@

console/node_modules: console/package-lock.json
	scripts/install npm
	cd console && npm ci --ignore-scripts --no-audit --no-fund
	touch $@

servers:
	@scripts/install cc curl postgres rabbitmq-server redis-server
