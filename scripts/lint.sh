#!/usr/bin/env bash
# Checks every source file. `make lint` installs the tools first.
set -euo pipefail

sources() {
    find . \( -name target -o -name .venv -o -name .git -o -name out \) -prune -o -type f \( "$@" \) -print | sort
}
mapfile -t shell < <(sources -name '*.sh' -o -name '*.sbatch' -o -path ./.ci/run)
mapfile -t typed < <(sources -name '*.py' -not -path './tests/*')

set -x
cargo fmt --check
# cargo fmt does not see the modules that a macro declares.
rustfmt --check --edition 2024 src/ensemble/family/*.rs src/model/prior/*.rs
shellcheck --external-sources --source-path=SCRIPTDIR "${shell[@]}"
ruff check .
ruff format --check .
mypy "${typed[@]}"
cargo clippy --locked --all-targets -- -D warnings
