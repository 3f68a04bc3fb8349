# Each target installs what it lacks. `make help` lists them.

PROFILE ?= release
SEMIAMP = $(abspath $(or $(CARGO_TARGET_DIR),target)/$(patsubst dev,debug,$(PROFILE))/semiamp)
MPIRUN ?= mpirun
export SEMIAMP MPIRUN
export PATH := $(CURDIR)/.venv/bin:$(PATH)

# Open MPI otherwise refuses to run as root, or with more ranks than cores.
export OMPI_ALLOW_RUN_AS_ROOT := 1
export OMPI_ALLOW_RUN_AS_ROOT_CONFIRM := 1
export OMPI_MCA_rmaps_base_oversubscribe := 1
export PRTE_MCA_rmaps_default_mapping_policy := :oversubscribe

BENCHMARKS := bench-compare bench-resolvent bench-ising bench-scaling bench-overlap bench-inference bench-structured bench-long bench-python

.PHONY: build demo figure1 test test-python test-install test-slurm test-cluster test-nfs reference python-jobs lint bench $(BENCHMARKS) bench-kernels help
# Benchmarks need the machine to themselves, and apt runs one at a time.
.NOTPARALLEL:

build: ## Build the program (PROFILE=dev for the tests' profile)
	@scripts/packages.sh build
	cargo build --locked --profile $(PROFILE)

demo: N = 8192
demo: build ## Solve the TAP equations on two ranks, and draw the result
	@mkdir -p out
	$(MPIRUN) -n 2 "$(SEMIAMP)" tap --ensemble sk -n $(N) --beta 1.2 --theta 1.5 -o out/demo.h5 --force
	"$(SEMIAMP)" plot out/demo.h5 -o out/demo.svg
	@echo "The result is in out/demo.h5, and its picture in out/demo.svg."

figure1: build ## Reproduce Figure 1 of Dudeja, Lu and Sen
	@scripts/figure1.sh

# The Python tests run the program that cargo has built for its own.
test: override PROFILE = dev
test: .venv/requirements.installed .venv/requirements-lint.installed ## Run the tests
	@scripts/packages.sh build
	cargo test --locked
	python3 -m pytest --quiet

test-python: build .venv/requirements.installed .venv/requirements-lint.installed ## Only those of the Python package and the manual
	python3 -m pytest --quiet

test-install: ## Install the package into new environments, from this checkout, a wheel and a git URL
	@scripts/packages.sh build python
	@scripts/test-install.sh

python-jobs: build .venv/requirements.installed .venv/requirements-lint.installed ## Write the Python functions from the jobs' settings
	PYTHONPATH=python python3 scripts/python_jobs.py

test-slurm: build .venv/requirements.installed ## Submit every script in jobs/ to a private one-node Slurm
	@scripts/packages.sh slurm
	@scripts/test-slurm.sh

test-cluster: build .venv/requirements.installed ## Run, kill and resume jobs on four virtual nodes (needs root)
	@scripts/packages.sh cluster
	@scripts/test-cluster.sh
	cargo test --locked --test runner -- --ignored

test-nfs: build .venv/requirements.installed ## The same on two NFS clients in an emulator (slow)
	@scripts/test-nfs.sh

reference: .venv/requirements.installed ## Compute the values in tests/reference again, and compare
	python3 tests/reference/check.py

lint: .venv/requirements.installed .venv/requirements-lint.installed ## Check the Rust, shell and Python sources
	@scripts/packages.sh build lint
	@scripts/lint.sh

bench: $(BENCHMARKS) bench-kernels ## Run every benchmark; bench-NAME runs benches/NAME.py alone

$(BENCHMARKS): bench-%: build .venv/requirements.installed
	@scripts/packages.sh bench
	PYTHONPATH=python python3 benches/$*.py

bench-kernels: ## Time the kernels with Criterion
	@scripts/packages.sh build
	OPENBLAS_NUM_THREADS=1 cargo bench --locked --bench kernels

.venv/%.installed: scripts/%.txt
	@scripts/packages.sh python
	test -x .venv/bin/pip || python3 -m venv .venv
	.venv/bin/pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  make %-14s %s\n", $$1, $$2 }' Makefile
