#!/usr/bin/env bash
# Installs the missing system packages of the named groups: build, python, lint, slurm, cluster, bench.
# After --check it installs nothing, and only says what is missing. The group `rust` is never installed.
# It looks for the tool and not the package, so a cluster's modules or MPICH count as installed.
set -euo pipefail
PATH=$PATH:/usr/sbin

missing=()
descriptions=()
only_check=

# need PACKAGES DESCRIPTION PROBE...
need() {
    local packages
    if ! "${@:3}" >/dev/null 2>&1; then
        read -ra packages <<<"$1"
        missing+=("${packages[@]}")
        descriptions+=("$2")
    fi
}

has_compiler() { command -v cc && command -v make; }
has_mpi() {
    # A Cray has no mpicc, and the build finds its MPI through this variable.
    [[ -z ${CRAY_MPICH_DIR:-}${MPI_PKG_CONFIG:-} ]] || return 0
    command -v "${MPICC:-mpicc}" && "${MPICC:-mpicc}" -E -x c - <<<'#include <mpi.h>'
}
has_hdf5() { [[ -n ${HDF5_DIR:-} ]] || pkg-config --exists hdf5; }
has_libclang() {
    [[ -n ${LIBCLANG_PATH:-} ]] || compgen -G '/usr/lib/llvm-*/lib/libclang.so' || compgen -G '/usr/lib*/libclang.so'
}
has_slurm() { command -v slurmctld && command -v slurmd && command -v sbatch && command -v munged; }
has_scalapack() { compgen -G '/usr/lib/*/libscalapack-openmpi.so' || pkg-config --exists scalapack; }

for group in "$@"; do
    case $group in
    --check) only_check=yes ;;
    rust)
        command -v cargo >/dev/null || {
            echo "Rust is missing. https://rustup.rs installs it without root." >&2
            exit 1
        }
        ;;
    build)
        need build-essential "a C compiler and make" has_compiler
        need pkg-config "pkg-config" command -v pkg-config
        need "libopenmpi-dev openmpi-bin" "MPI, with mpicc on the PATH" has_mpi
        need libopenblas-dev "OpenBLAS, known to pkg-config" pkg-config --exists openblas
        need libhdf5-dev "HDF5, known to pkg-config or under HDF5_DIR" has_hdf5
        need libclang-dev "libclang (LLVM), in a standard place or under LIBCLANG_PATH" has_libclang
        ;;
    python) need python3-venv "Python 3 with venv" python3 -c 'import ensurepip, venv' ;;
    lint) need shellcheck "ShellCheck" command -v shellcheck ;;
    slurm) need "slurmctld slurmd slurm-client munge" "Slurm's daemons and MUNGE" has_slurm ;;
    cluster)
        need iproute2 "ip, for network namespaces" command -v ip
        need bindfs "bindfs, for a mount on each node" command -v bindfs
        ;;
    bench) need libscalapack-openmpi-dev "ScaLAPACK, as a peer" has_scalapack ;;
    *)
        echo "unknown group of packages: $group" >&2
        exit 2
        ;;
    esac
done
((${#missing[@]})) || exit 0

advise() {
    echo "$1 These are missing:"
    printf '  - %s\n' "${descriptions[@]}"
    echo "On a cluster, load their modules (see \`module avail\`). On Debian or Ubuntu, have an administrator run"
    echo "  apt-get install ${missing[*]}"
    exit 1
} >&2

[[ -z $only_check ]] || advise "semiamp cannot be built yet."
command -v apt-get >/dev/null || advise "There is no apt-get to install packages with."
as_root=(env DEBIAN_FRONTEND=noninteractive)
echo "Installing the missing system packages: ${missing[*]}"
if ((EUID != 0)); then
    # sudo asks for a password only where someone can type it.
    sudo -n true 2>/dev/null || { [[ -t 0 ]] && command -v sudo >/dev/null && sudo -v; } ||
        advise "That needs root."
    as_root=(sudo "${as_root[@]}")
fi
# One unreachable source should not stop an installation from the others.
"${as_root[@]}" apt-get update -qq || true
"${as_root[@]}" apt-get install -qq --yes --no-install-recommends -o DPkg::Lock::Timeout=120 "${missing[@]}" ||
    advise "apt-get failed."
