# shellcheck shell=bash
# Everything that depends on the cluster. Each job sources this file. Source it yourself before
# `sbatch`, which then takes the account and the partition from it too.

# The modules with which the program was built:
# module load gcc openmpi openblas hdf5

# export SBATCH_ACCOUNT=my-project
# export SBATCH_PARTITION=compute

# The program that was built in this folder, or else the one that pip or cargo has installed.
export SEMIAMP=${SEMIAMP:-$(PATH=$PWD/target/release:$PATH command -v semiamp || echo semiamp)}

# A folder that all nodes see.
export RESULTS=${RESULTS:-$PWD/out}

# How srun lets the ranks find each other, by the MPI that the program was built with. To choose
# another of those that `srun --mpi=list` shows, export SLURM_MPI_TYPE above.
case $("$SEMIAMP" info 2>/dev/null | grep '^mpi' || true) in
*"Open MPI"*) export SLURM_MPI_TYPE=${SLURM_MPI_TYPE:-pmix} ;;
*CRAY*) export SLURM_MPI_TYPE=${SLURM_MPI_TYPE:-cray_shasta} ;;
*Intel*)
    export SLURM_MPI_TYPE=${SLURM_MPI_TYPE:-pmi2}
    # Intel MPI also needs the path of Slurm's PMI-2 library. Export it above if it is in none of these places.
    slurm_prefix=$(dirname "$(command -v srun || echo /usr/bin/srun)")/..
    for library in {"$slurm_prefix",/usr}/{lib64,lib,lib/*-linux-gnu}/{,slurm/}libpmi2.so{,.0}; do
        [[ ! -e $library ]] || export I_MPI_PMI_LIBRARY=${I_MPI_PMI_LIBRARY:-$library}
    done
    ;;
?*) export SLURM_MPI_TYPE=${SLURM_MPI_TYPE:-pmi2} ;;
esac

# When one rank is killed, srun ends the others, which would otherwise wait for it until the time limit.
export SLURM_KILL_BAD_EXIT=1

if [[ -n ${SLURM_JOB_ID:-} ]]; then
    # Some versions of srun do not take --cpus-per-task over from sbatch.
    export SRUN_CPUS_PER_TASK=${SLURM_CPUS_PER_TASK:-1}
    mkdir -p "$RESULTS"
fi
