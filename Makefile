# Each target sets up what it needs, in .venv and build.
# Commands are named in full, because the make of macOS does not search an exported PATH.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
export CMAKE_BUILD_PARALLEL_LEVEL ?= $(shell getconf _NPROCESSORS_ONLN)

CODE = $(shell find $(wildcard include src python tests examples tools) -type f \
         \( -name '*.h' -o -name '*.cpp' -o -name '*.cu' -o -name '*.cuh' -o -name '*.metal' \))

.PHONY: demo test ports lint format bench bench-gpu sweep draws large install wheel versions site
.NOTPARALLEL:

demo: .venv/demo.done install
	$(BIN)/python examples/digits.py
	$(BIN)/python examples/denoise.py build/denoised.png
	$(BIN)/python examples/distances.py

test: .venv/test.done
	$(INSTALL) -C cmake.define.PLICA_TESTS=ON $(SETTINGS)
	$(BIN)/ctest --test-dir build/make --output-on-failure
	$(BIN)/python -m pytest -n auto --maxprocesses 8 $(TESTS)

# After `make test`: the installed C++ library, and the build for a Mac.
ports:
	tools/check_install.sh
	tools/cross_compile.sh

# clang-tidy reads the compile commands that `make test` leaves, and no precompiled header of GCC's.
lint: .venv/lint.done
	$(BIN)/clang-format --dry-run --Werror $(CODE)
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	PYTHONPATH=python $(BIN)/lint-imports --no-cache
	echo $(filter %.cpp,$(CODE)) | xargs -n 1 -P $(CMAKE_BUILD_PARALLEL_LEVEL) clang-tidy --quiet -p build/make

format: .venv/lint.done
	$(BIN)/clang-format -i $(CODE)
	$(BIN)/ruff format .

bench: .venv/bench.done install
	$(BIN)/python -m bench cpu $(ARGS)

bench-gpu: .venv/bench.done install
	$(BIN)/python -m bench cuda $(ARGS)

sweep: .venv/test.done install
	PYTHONPATH=tests/python/support $(BIN)/python tests/python/sweeps/sweep.py $(or $(DEVICE),cpu)

draws: .venv/test.done install
	PYTHONPATH=tests/python/support $(BIN)/python tests/python/sweeps/long_draws.py $(or $(DEVICE),cpu)

large: .venv/test.done install
	$(BIN)/python -m pytest -m large

wheel: .venv/wheel.done
	tools/build_wheel.sh

# After `make wheel`.
versions: .venv/build.done
	tools/check_versions.sh

site: .venv/site.done
	$(BIN)/mkdocs build --strict

INSTALL = $(BIN)/pip install --quiet --no-build-isolation --no-deps . -C build-dir=build/make \
          -C cmake.define.CMAKE_EXPORT_COMPILE_COMMANDS=ON \
          -C cmake.define.CMAKE_DISABLE_PRECOMPILE_HEADERS=ON

install: .venv/build.done
	$(INSTALL)

.venv/build.done: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --group build
	touch $@

.venv/%.done: .venv/build.done
	$(BIN)/uv pip install --quiet --group $*
	touch $@
