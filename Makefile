# Every target sets up what it needs; the machine needs only Python 3.11 or newer.
PYTHON ?= python3
UV := .tools/bin/uv
RUN := $(UV) run --frozen --python $(PYTHON)

.PHONY: serve test test-services lint benchmark study

serve: $(UV)
	@$(RUN) --no-dev foldwise serve

test: $(UV)
	$(RUN) pytest -m "not services"

# Needs Redis, PostgreSQL, SeaweedFS, docker-compose and Chromium on the PATH; .ci/run installs them.
test-services: $(UV)
	$(RUN) pytest -m services

lint: $(UV)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) lint-imports

benchmark: $(UV)
	$(RUN) --group studies python -m benchmarks

study: $(UV)
	$(RUN) --group studies python -m studies.coverage

# Debian's Python lacks ensurepip until python3-venv is installed; its pip can still fetch uv.
$(UV):
	$(PYTHON) -m pip install --quiet --target .tools "uv>=0.14,<0.15" || \
		($(PYTHON) -m venv --clear .tools && .tools/bin/pip install --quiet "uv>=0.14,<0.15")
