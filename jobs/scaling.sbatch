#!/bin/bash
# Strong scaling: one problem on 1, 2, 4, ... ranks, up to all that the job has.
#
#     sbatch jobs/scaling.sbatch [JOB FLAGS...]
#
# The problem must fit on one rank. Each run has one sample to warm up and three that count.
# The timings and their figure go to $RESULTS/scaling-JOBID/.
#SBATCH --job-name=semiamp-scaling
#SBATCH --nodes=8
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=64
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=02:00:00
set -euo pipefail
# shellcheck source=site.sh
source jobs/site.sh

(($#)) || set -- tap --ensemble sk -n 65536 --beta 1.2 --theta 1.5
folder=$RESULTS/scaling-$SLURM_JOB_ID
per_node=$((SLURM_NTASKS / SLURM_JOB_NUM_NODES))
mkdir -p "$folder"
for ((ranks = 1; ranks <= SLURM_NTASKS; ranks *= 2)); do
    nodes=$(((ranks + per_node - 1) / per_node))
    srun --nodes="$nodes" --ntasks="$ranks" --ntasks-per-node=$(((ranks + nodes - 1) / nodes)) \
        "$SEMIAMP" "$@" --samples 4 --group-size "$ranks" -o "$folder/ranks-$ranks.h5"
done
"$SEMIAMP" scaling --collect "$folder"/ranks-*.h5 -o "$folder/scaling.h5"
