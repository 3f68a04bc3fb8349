# shellcheck shell=bash
# Everything that depends on the cluster. Each job sources this file. Source it yourself before
# `sbatch`, which then takes the account and the partition from it too.

# The modules with which the program was built:
# module load gcc openmpi openblas hdf5

# export SBATCH_ACCOUNT=my-project
# export SBATCH_PARTITION=compute

export SEMIAMP=${SEMIAMP:-$PWD/target/release/semiamp}

# A folder that all nodes see.
export RESULTS=${RESULTS:-$PWD/out}

# pmix for Open MPI, pmi2 for MPICH and Intel MPI. `srun --mpi=list` shows what the cluster has.
export SLURM_MPI_TYPE=${SLURM_MPI_TYPE:-pmix}

if [[ -n ${SLURM_JOB_ID:-} ]]; then
    # Some versions of srun do not take --cpus-per-task over from sbatch.
    export SRUN_CPUS_PER_TASK=${SLURM_CPUS_PER_TASK:-1}
    mkdir -p "$RESULTS"
fi
