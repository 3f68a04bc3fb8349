#!/bin/bash
# One large run, with one rank on each node and a thread on each of its cores.
#
#     sbatch jobs/run.sbatch [JOB FLAGS...]
#
# The result is $SEMIAMP_OUTPUT, or else $RESULTS/run-JOBID.h5. Flags given to sbatch override the lines below.
# At the time limit the run saves itself, and requeue.sbatch can go on with the same output.
#SBATCH --job-name=semiamp-run
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=64
#SBATCH --mem=0
#SBATCH --time=02:00:00
#SBATCH --signal=USR1@600
set -euo pipefail
# shellcheck source=site.sh
source jobs/site.sh

(($#)) || set -- tap --ensemble sk -n 100000 --beta 1.2 --theta 1.5
srun "$SEMIAMP" "$@" -o "${SEMIAMP_OUTPUT:-$RESULTS/run-$SLURM_JOB_ID.h5}"
