PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
AGENTS := $(CURDIR)/.venv/agents/node_modules
AGENT_CONSOLE_TEST_KUBE_BIN ?= $(CURDIR)/.venv/kubernetes/bin
export AGENT_CONSOLE_TEST_KUBE_BIN
KUBERNETES := $(AGENT_CONSOLE_TEST_KUBE_BIN)/kube-apiserver

.PHONY: install demo test lint test-root test-docker test-kubernetes test-cluster test-upgrade test-installed test-floors test-agents soak bench screenshots

install: $(READY)

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: $(READY)
	@$(BIN)/agent-console demo

test: $(READY)
	@$(BIN)/python -m compileall -q console store
	$(BIN)/pytest --numprocesses=3 --dist=worksteal --quiet --ignore=tests/upgrade --ignore=tests/installed

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-root: $(READY)
	$(BIN)/pytest --quiet -m needs_root

test-docker: $(READY)
	$(BIN)/pytest --quiet -m real_docker tests/docker tests/doctor tests/monitor tests/runners

$(CURDIR)/.venv/kubernetes/bin/kube-apiserver: | $(READY)
	micromamba create --yes --quiet --prefix $(CURDIR)/.venv/kubernetes --override-channels --channel conda-forge \
		kubernetes-server=1.34.3 kubernetes-node=1.34.3 kubernetes-client=1.34.3 etcd=3.4.16

test-kubernetes: $(READY) $(KUBERNETES)
	$(BIN)/pytest --quiet --timeout=300 -m real_kubernetes $(or $(ARGS),tests/kubernetes tests/doctor tests/runners)

.venv/images/base.tar: | $(READY)
	$(BIN)/python -m tests.support.kube_image base

.venv/images/monitor.tar: .venv/images/base.tar deploy/Dockerfile $(READY) $(shell find console store -name '*.py')
	$(BIN)/python -m tests.support.kube_image monitor

# With ARGS, the image is left as it is: few tests need it, and it takes a minute to build.
test-cluster: $(READY) $(KUBERNETES) $(if $(ARGS),,.venv/images/monitor.tar)
	$(BIN)/python -m tests.support.kube_isolation \
		$(BIN)/pytest --quiet --timeout=300 -m real_cluster $(or $(ARGS),tests/kubernetes)

test-upgrade: $(READY)
	$(BIN)/pytest --quiet --timeout=1200 tests/upgrade

test-installed: $(READY)
	$(BIN)/pytest --quiet --timeout=600 tests/installed

test-floors: $(READY)
	AGENT_CONSOLE_TEST_FLOORS=1 $(BIN)/pytest --quiet --timeout=600 tests/installed

$(AGENTS)/.bin/claude: Makefile
	npm install --silent --no-save --prefix $(dir $(AGENTS)) @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3
	touch $@

test-agents: $(READY) $(AGENTS)/.bin/claude
	AGENT_CONSOLE_TEST_AGENTS_BIN=$(AGENTS)/.bin $(BIN)/pytest --numprocesses=2 --quiet --timeout=600 $(ARGS) tests/real_agents

soak: $(READY)
	$(BIN)/python -m tests.faults.soak --jobs 4

bench: $(READY) $(KUBERNETES)
	$(BIN)/python -m benchmarks

screenshots: $(READY)
	$(BIN)/python -m scripts.screenshots
	$(BIN)/python -m scripts.animation
