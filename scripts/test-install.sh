#!/usr/bin/env bash
# Installs the Python package into a new environment from this checkout, from a wheel and from a git URL, and runs the
# main job on two ranks each time. The URL gives the last commit, without what has changed since.
set -euo pipefail
checkout=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The three builds share the checkout's compiled crates. Each package must find its own program.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$checkout/target} MATURIN_PEP517_ARGS="--profile ${PROFILE:-release}"
export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_QUIET=1
unset SEMIAMP PYTHONPATH
cd "$work"

check() {
    echo "Installing $1"
    python3 -m venv --clear environment
    environment/bin/pip install "$1"
    environment/bin/semiamp --version
    environment/bin/python - <<'PYTHON'
import semiamp

result = semiamp.tap(ensemble="sk", n=1024, beta=1.2, theta=1.5, samples=4, ranks=2)
print(result.attrs["report"].splitlines()[-1])
assert result.attrs["ranks"] == 2 and result["checks/prediction_passed"] == 1
PYTHON
}

check "$checkout"
environment/bin/pip wheel --no-deps --wheel-dir wheels "$checkout"
check wheels/semiamp-*.whl
check "git+file://$checkout"
