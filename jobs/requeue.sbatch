#!/bin/bash
# A run of many samples that outlasts the time limit, by queueing itself again until it is done.
#
#     sbatch jobs/requeue.sbatch [JOB FLAGS...]
#
# The result is $RESULTS/requeue-JOBID.h5. The signal must come earlier before the limit than one
# sample and the writing of the file take.
#SBATCH --job-name=semiamp-requeue
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=16
#SBATCH --cpus-per-task=4
#SBATCH --mem=0
#SBATCH --time=04:00:00
#SBATCH --signal=USR1@600
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail
# shellcheck source=site.sh
source jobs/site.sh

readonly STOPPED=75 MOST_RESTARTS=50

(($#)) || set -- tap --ensemble sk -n 16384 --beta 1.2 --theta 1.5 --samples 10000 --save-iterates none
status=0
srun "$SEMIAMP" "$@" -o "$RESULTS/requeue-$SLURM_JOB_ID.h5" --resume || status=$?
if ((status == STOPPED && ${SLURM_RESTART_COUNT:-0} < MOST_RESTARTS)); then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
