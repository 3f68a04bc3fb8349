#!/bin/bash
# A study as a job array, in which each task runs its share of the points. Then its summary:
#
#     array=$(sbatch --parsable jobs/sweep.sbatch examples/universality.toml)
#     sbatch --dependency="afterany:$array" jobs/summary.sbatch examples/universality.toml
#
# The results of NAME.toml go to $SEMIAMP_OUTPUT, or else to $RESULTS/NAME/. Submit it again to finish what a time
# limit cut short. Words after the study are flags of `sweep`, such as `--resume --samples 64`.
#SBATCH --job-name=semiamp-sweep
#SBATCH --array=0-7
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=64
#SBATCH --cpus-per-task=1
#SBATCH --mem=0
#SBATCH --time=01:00:00
#SBATCH --signal=USR1@300
set -euo pipefail
# shellcheck source=site.sh
source jobs/site.sh

study=${1:-examples/universality.toml}
shard=$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT
srun "$SEMIAMP" sweep "$study" -o "${SEMIAMP_OUTPUT:-$RESULTS/$(basename "$study" .toml)}" --shard "$shard" "${@:2}"
