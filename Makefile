# Where scripts/install puts conda-forge's programs. Root's is outside the checkout, since
# PostgreSQL then runs as another user, who must be able to read it.
export CONDA_PROGRAMS := $(if $(filter 0,$(shell id -u)),/opt/heatbalance-servers,$(CURDIR)/.servers)
export PATH := $(PATH):$(CONDA_PROGRAMS)/bin:$(CONDA_PROGRAMS)/sbin:/usr/sbin

DEMO_DIR ?= demo-data
LISTEN ?= 127.0.0.1:8080

# The tests that take long, or need more than Debian has, are marked as ignored.
IGNORED := cargo test --locked --workspace --test it -- --ignored

# The tests mostly wait for servers, so four at once keep two cores busy.
export RUST_TEST_THREADS ?= 4

.PHONY: demo unit test lint deployment deployment-tools chaos upgrade newest-servers packages deb bench generated servers

demo: servers
	cargo run --locked -- up --demo --data-dir '$(DEMO_DIR)' --listen '$(LISTEN)'

# The tests that need no server. Naming the whole workspace lets them share a build with `make test`.
unit:
	cargo test --locked --workspace --lib --bins --test physics --test formats --test bindings

test: servers .venv
	scripts/install influx influxd mosquitto mosquitto_pub openssl chromium chromedriver pdftotext pgbouncer
	cargo test --locked --workspace -- $(TEST_OPTIONS)

lint: .venv console/node_modules
	scripts/install cc shellcheck luacheck
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	shellcheck .ci/run scripts/* deploy/debian/postinst
	luacheck --quiet --std luajit --globals init request wrk -- tests/bench
	.venv/bin/ruff check --no-cache --line-length 100 --extend-select ANN,B,I,UP tests/clients
	.venv/bin/ruff format --no-cache --line-length 100 --check tests/clients
	cd console && node_modules/.bin/eslint assets && node_modules/.bin/tsc

deployment: servers .venv deployment-tools
	$(IGNORED) deployment::

deployment-tools:
	scripts/install docker-compose kustomize prometheus otel-tui cargo-deny
	cargo deny --locked check licenses sources

# The optimised program is the benchmark's.
chaos: servers
	scripts/install mosquitto_pub
	$(MAKE) bench PARTS=overload
	PROGRAM=$(CURDIR)/target/release/heatbalance $(IGNORED) chaos:: --nocapture --test-threads 1

FIRST_RELEASE_COMMIT := 614718b40febdbf3282f0a65bd4f2628a1110ec8

target/0.1.0/heatbalance:
	mkdir -p $(@D)/source
	git archive $(FIRST_RELEASE_COMMIT) | tar -x -C $(@D)/source
	cd $(@D)/source && cargo build --locked --release -p heatbalance
	mv $(@D)/source/target/release/heatbalance $@
	rm -r $(@D)/source

upgrade: servers target/0.1.0/heatbalance
	cargo build --locked --release -p heatbalance
	PROGRAM=$(CURDIR)/target/release/heatbalance FIRST_RELEASE=$(CURDIR)/target/0.1.0/heatbalance $(IGNORED) upgrade:: --nocapture

newest-servers:
	scripts/with-newest-servers $(MAKE) test

packages: servers deb
	scripts/check-packages

deb:
	scripts/install cc dpkg-shlibdeps
	cargo deb --version >/dev/null 2>&1 || cargo install --locked cargo-deb
	cargo build --locked --release -p heatbalance
	mkdir -p target/completions
	for shell in bash zsh fish; do target/release/heatbalance completions $$shell >target/completions/$$shell; done
	cargo deb -p heatbalance --no-build

bench: servers
	scripts/install wrk influxd victoria-metrics mosquitto mosquitto_pub
	ulimit -n "$$(ulimit -Hn)" && cargo bench --locked -p heatbalance --bench bench -- $(PARTS)

# Writes .sqlx/, docs/openapi.json, docs/inputs.md and the table in docs/events.md anew.
# A new version also gets its folder in tests/fixtures.
generated: servers
	pg_virtualenv scripts/describe-queries
	REGENERATE=1 cargo test --workspace --test it --test physics -- documentation:: manual:: the_manual_has what_each_release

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
