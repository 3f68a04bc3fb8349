#!/bin/bash
# One large run, with MPI between the ranks and threads within them.
#
#     sbatch jobs/run.sbatch [JOB FLAGS...]
#
# The result is $RESULTS/run-JOBID.h5. Flags given to sbatch override the lines below.
#SBATCH --job-name=semiamp-run
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=8
#SBATCH --cpus-per-task=8
#SBATCH --mem=0
#SBATCH --time=02:00:00
#SBATCH --signal=USR1@300
set -euo pipefail
# shellcheck source=site.sh
source jobs/site.sh

(($#)) || set -- tap --ensemble sk -n 100000 --beta 1.2 --theta 1.5
srun "$SEMIAMP" "$@" -o "$RESULTS/run-$SLURM_JOB_ID.h5"
