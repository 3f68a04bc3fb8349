#!/bin/bash
# A run that outlasts the time limit, by queueing itself again until it is done.
#
#     sbatch jobs/requeue.sbatch [JOB FLAGS...]
#
# The result is $SEMIAMP_OUTPUT, or else $RESULTS/requeue-JOBID.h5. The lines below suit a large sample, with one
# rank on each node. `semiamp JOB FLAGS --dry-run --nodes K` prints the ones for any job, with a signal that
# comes early enough to save it.
#SBATCH --job-name=semiamp-requeue
#SBATCH --nodes=8
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=64
#SBATCH --mem=0
#SBATCH --time=04:00:00
#SBATCH --signal=USR1@600
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail
# shellcheck source=site.sh
source jobs/site.sh

readonly STOPPED=75 MOST_RESTARTS=50

(($#)) || set -- tap --ensemble sk -n 200000 --beta 1.2 --theta 1.5 --samples 100 --checkpoint-every 30m
status=0
srun "$SEMIAMP" "$@" -o "${SEMIAMP_OUTPUT:-$RESULTS/requeue-$SLURM_JOB_ID.h5}" --resume || status=$?
if ((status == STOPPED && ${SLURM_RESTART_COUNT:-0} < MOST_RESTARTS)); then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
