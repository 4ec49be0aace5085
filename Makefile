# `make run` and `make test` do all their own set-up, in .venv.
PYTHON ?= python3
BIN := .venv/bin
NATIVE := $(shell find softswitch -type f)
CXX_FILES := $(filter %.cpp %.h,$(NATIVE))
# The executor is built in a few large units, so clang-tidy finds no command of its own for json.cpp.
JSON_HEADERS = "$$($(BIN)/python -c 'import nlohmann_json; print(nlohmann_json.get_include())')"

.PHONY: run test lint fuzz p4 tofino clean

run: .venv/installed
	$(BIN)/p4qos run quickstart $(ARGS)

# Tests in real time run alone. Status 5 means that ARGS selected none of a kind.
test: .venv/installed .venv/test-tools
	$(BIN)/pytest -m "not realtime" -n auto --dist worksteal $(ARGS) || [ $$? = 5 ]
	$(BIN)/pytest -m realtime $(ARGS) || [ $$? = 5 ]

lint: .venv/installed .venv/test-tools .venv/lint-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror $(CXX_FILES)
	printf '%s\n' $(filter %.cpp,$(CXX_FILES)) | xargs -n 1 -P 2 $(BIN)/clang-tidy --quiet -p build/native \
		--extra-arg=-isystem$(JSON_HEADERS)

fuzz: .venv/build-tools .venv/test-tools
	PATH="$$PATH:$(CURDIR)/$(BIN)" && cmake -S softswitch -B build/fuzz -DP4QOS_FUZZ=ON \
		-DPython_EXECUTABLE="$(CURDIR)/$(BIN)/python" >/dev/null && cmake --build build/fuzz -j 2
	build/fuzz/fuzz 1 $(or $(ROUNDS),50) controller/tests/executor/features.json p4src/compiled/p4qos.json

p4:
	$(PYTHON) p4src/compile.py

tofino:
	$(PYTHON) p4src/compile_tofino.py

clean:
	rm -rf .venv build dist .mypy_cache .pytest_cache .ruff_cache .import_linter_cache .hypothesis
	find . -name __pycache__ -type d -prune -exec rm -rf {} +

# uv installs many times faster than pip.
$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check uv

INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python

.venv/build-tools: pyproject.toml | $(BIN)/uv
	$(INSTALL) scikit-build-core nanobind nlohmann-json==3.12.0
	@touch $@

.venv/installed: .venv/build-tools $(NATIVE)
	@echo "Installing p4qos into .venv and building its native parts"
	$(INSTALL) --no-build-isolation-package p4qos --reinstall-package p4qos --editable . \
		--config-settings build-dir=build/native --config-settings cmake.define.CMAKE_EXPORT_COMPILE_COMMANDS=ON
	$(BIN)/python -m compileall -q controller/p4qos
	@touch $@

.venv/%-tools: pyproject.toml | $(BIN)/uv
	$(INSTALL) --requirements pyproject.toml --extra $*
	@touch $@
