# Each target sets up what it needs in .venv. PYTHON names the interpreter: 3.11 to 3.13.
PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
READY := .venv/ready

.PHONY: demo test lint kafka bench pins

demo: $(INSTALLED)
	$(BIN)/streamhawkes demo $(ARGS)

# Many tests wait for a server, so two files run at a time. A file's tests keep their order.
test: $(READY)
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# A Kafka broker on localhost:9092, until Ctrl-C. It needs Java 17 and Maven.
kafka: $(READY)
	$(BIN)/python -m tests.live.broker

# Every benchmark beside its peer, in about ten minutes. ARGS names parts, or --quick.
bench: $(READY)
	$(BIN)/python -m replay.bench $(ARGS)

pins: $(READY)
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header --no-annotate \
		--output-file constraints.txt pyproject.toml

# The demo needs the package alone, and the other targets its `dev` extra too.
$(INSTALLED): PACKAGE := .
$(READY): PACKAGE := .[dev]
$(INSTALLED) $(READY): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	test -x $(BIN)/uv || $(BIN)/python -m pip install --quiet --constraint constraints.txt uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint constraints.txt --editable "$(PACKAGE)"
	$(BIN)/python -m compileall -q streamhawkes connectors
	touch $(INSTALLED) $@
