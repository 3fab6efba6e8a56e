PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench gallery

demo: .venv/ready
	$(BIN)/simeye run quickstart --out out/quickstart

test: .venv/ready
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# `make bench ONLY=rendering` runs one of them.
ONLY ?= rendering agreement training calibration detection unityeyes captures flashes prediction tablet validation \
  study pipeline driver commands dashboard intervals search real_captures faults
bench: .venv/ready
	for name in $(ONLY); do OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python benchmarks/$$name.py || exit 1; done

gallery: .venv/ready
	$(BIN)/python docs/gallery.py

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable ".[dev]"
	touch $@
