#!/bin/bash
# Gathers the points that jobs/sweep.sbatch has run into summary.h5 and summary.csv, and draws them.
#
#     sbatch --dependency=afterany:ARRAYID jobs/summary.sbatch STUDY.toml [--samples COUNT]
#SBATCH --job-name=semiamp-summary
#SBATCH --ntasks=1
#SBATCH --time=00:10:00
set -euo pipefail
# shellcheck source=site.sh
source jobs/site.sh

study=${1:-examples/universality.toml}
folder=${SEMIAMP_OUTPUT:-$RESULTS/$(basename "$study" .toml)}
# Points that failed or are missing keep their rows, so there is a figure to draw even then.
status=0
"$SEMIAMP" sweep "$study" -o "$folder" --summary-only "${@:2}" || status=$?
"$SEMIAMP" plot "$folder/summary.h5" -o "$folder/summary.svg"
exit "$status"
