PYTHON ?= python3
# Where torch comes from, if not from pip's own index, whose Linux build brings 3 GB of CUDA.
TORCH_INDEX ?=
BIN := .venv/bin
INSTALLED := .venv/installed

# Tiny models gain nothing from threads, so each worker gets one.
TESTS := OMP_NUM_THREADS=1 $(BIN)/pytest tests/ --ignore=tests/benchmarks -n 2 --dist=loadfile --no-loadscope-reorder

# The tests start Python many times, and each start would compile the project again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: claims test test-real lint bench docs

# The headline claims on GPT-2 Small and Medium. ARGS goes to pytest.
claims: $(INSTALLED)
	$(BIN)/pytest claims/ -m "gpt2 and headline" $(ARGS)

test: $(INSTALLED)
	$(TESTS) -m "not real_weights" $(ARGS)

# The tests that download a model, and the example claims.
test-real: $(INSTALLED)
	$(TESTS) -m real_weights $(ARGS)
	$(BIN)/pytest examples

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The findings page and the README's summary, from the ledger.
docs: $(INSTALLED)
	$(BIN)/python -m docs.render

bench: $(INSTALLED)
	$(BIN)/pytest tests/benchmarks --benchmark-quiet $(ARGS)

$(INSTALLED): requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(if $(TORCH_INDEX),$(BIN)/pip install --quiet --no-compile --no-deps --index-url $(TORCH_INDEX) $$(grep '^torch==' requirements.txt))
	$(BIN)/pip install --quiet --no-compile --requirement requirements.txt --editable .
	@# On every core, which pip cannot do. Some packages ship files that are not meant to compile.
	@$(BIN)/python -W ignore -m compileall -qq -j 0 .venv/lib || true
	touch $@
