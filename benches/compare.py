"""Whole-process time against peer.py on the same two cores, and each job's main kernel against its limit.

    compare.py [--repeats R] [JOB ...]

A job is a key of JOBS, or `scalapack`. Each time is the best of the repeats.
"""

import argparse
import math
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import h5py

HERE = Path(__file__).parent
OUT = Path("out")
RESULT = OUT / "bench.h5"
PROGRAM = os.environ.get("SEMIAMP", "target/release/semiamp")
TWO_RANKS = [*shlex.split(os.environ.get("MPIRUN", "mpirun")), "-n", "2"]
PEER = [sys.executable, str(HERE / "peer.py")]
STEPS = 10


@dataclass(frozen=True)
class Limits:
    dgemm: float  # flops a second
    memory: float  # bytes a second


@dataclass(frozen=True)
class Job:
    shared: str  # the ensemble and the flags that both programs take
    own: str  # semiamp's further flags
    goal: float
    kernels: Callable[[h5py.File, int, Limits], str]


def seconds(result: h5py.File, phase: str) -> float:
    return float(result[f"timing/{phase}"][0])


def dense_kernels(result: h5py.File, n: int, limits: Limits) -> str:
    """Single precision has twice the limit."""
    single = 'precision = "single"' in result.attrs["config"]
    phases = {"generate": 1 + single, "resolvent": 1 + single, "local_law": 2}
    shares = {name: result[f"flops/{name}"][0] / seconds(result, name) / limits.dgemm / k for name, k in phases.items()}
    return ", ".join(f"{name} {share:.0%}" for name, share in shares.items() if share > 0) + " of gemm"


def streaming(bytes_moved: Callable[[h5py.File, int], float]) -> Callable[[h5py.File, int, Limits], str]:
    return lambda result, n, limits: (
        f"iterate {bytes_moved(result, n) / seconds(result, 'iterate') / limits.memory:.0%} of memory"
    )


def solving(bytes_per_entry: float) -> Callable[[h5py.File, int, Limits], str]:
    return streaming(lambda result, n: result["statistics/solver_products"][0] * bytes_per_entry * n * n)


def fourier_kernel(result: h5py.File, n: int, limits: Limits) -> str:
    """A step is two complex FFTs of length 2N."""
    flops = STEPS * 2 * 5 * (2 * n) * math.log2(2 * n)
    return f"iterate {flops / seconds(result, 'iterate') / limits.dgemm:.0%} of gemm"


DENSE = "--beta 0.8 --theta 0.5"
FAST = "--beta 2 --theta 2 --no-local-law"
ITERATIVE = f"sk -n 16384 {DENSE} --no-local-law"
# A Hadamard step reads and writes a vector in four passes, and reads two more for its statistics.
# A Haar step t reads each of its 2t − 2, and then 2t − 1, reflectors four times.
JOBS = {
    "main": Job("sk -n 8192 --beta 1.2 --theta 1.5", "", 1.1, dense_kernels),
    "sk": Job(f"sk -n 8192 {DENSE}", "", 1.7, dense_kernels),
    "single": Job(f"sk -n 8192 {DENSE}", "--precision single", 2.5, dense_kernels),
    "hopfield": Job("hopfield -n 8192 --beta 0.4 --theta 0.5", "--phi 2", 1.4, dense_kernels),
    "iterative": Job(ITERATIVE, "--resolvent iterative", 2.5, solving(4)),
    "rademacher": Job(f"{ITERATIVE} --entries rademacher", "--resolvent iterative", 15, solving(1 / 8)),
    "hadamard": Job(f"hadamard -n {2**24} {FAST}", "", 5, streaming(lambda _, n: STEPS * 10 * 8 * n)),
    "sine": Job(f"sine -n {2**22} {FAST}", "", 6, fourier_kernel),
    "haar": Job(f"haar -n {2**22} {FAST}", "", 3, streaming(lambda _, n: 4 * STEPS * (2 * STEPS - 1) * 8 * n)),
}


def measure(command: list[str], repeats: int) -> tuple[float, float]:
    """The best wall time, and the peak bytes of the largest process."""
    best, peak = math.inf, 0.0
    for _ in range(repeats):
        RESULT.unlink(missing_ok=True)
        start = time.perf_counter()
        process = subprocess.Popen([*command, "-o", str(RESULT)], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        best, peak = min(best, time.perf_counter() - start), max(peak, usage.ru_maxrss * 1024)
        if status != 0:
            sys.exit(f"failed: {shlex.join(command)}")
    return best, peak


@cache
def peer_seconds(arguments: str, repeats: int) -> float:
    return measure([*PEER, *arguments.split()], repeats)[0]


def run_semiamp(job: Job, repeats: int) -> tuple[float, float]:
    return measure([*TWO_RANKS, PROGRAM, "tap", "--quiet", "--ensemble", *f"{job.shared} {job.own}".split()], repeats)


def measure_limits() -> Limits:
    words = subprocess.check_output([*PEER, "limits"], text=True).split()
    return Limits(dgemm=float(words[1]) * 1e9, memory=float(words[4]) * 1e9)


def compare(name: str, limits: Limits, repeats: int) -> None:
    job = JOBS[name]
    peer, (own, peak) = peer_seconds(job.shared, repeats), run_semiamp(job, repeats)
    with h5py.File(RESULT) as result:
        kernels = job.kernels(result, result["iterates/z"].shape[-1], limits)
    print(f"| {name} | {peer:.1f} | {own:.2f} | {peer / own:.2f} | {job.goal} | {peak / 1e6:.0f} | {kernels} |")


def compare_with_scalapack(repeats: int) -> None:
    program = str(OUT / "scalapack")
    subprocess.run(["mpicc", "-O2", str(HERE / "scalapack.c"), "-lscalapack-openmpi", "-lm", "-o", program], check=True)
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    shapes = [(block, grid_rows) for block in ("128", "256") for grid_rows in ("1", "2")]
    own, times = math.inf, dict.fromkeys(shapes, math.inf)
    for _ in range(repeats):
        for shape in shapes:
            printed = subprocess.check_output([*TWO_RANKS, program, "8192", *shape], env=one_thread)
            times[shape] = min(times[shape], float(printed))
        run_semiamp(JOBS["sk"], 1)
        with h5py.File(RESULT) as result:
            own = min(own, seconds(result, "resolvent"))
    print(f"\nResolvent, N = 8192: {own:.2f} s. ScaLAPACK's pdpotrf and pdpotri:")
    for (block, grid_rows), peer in times.items():
        print(f"  blocks of {block}, {grid_rows} process rows: {peer:.2f} s, ratio {peer / own:.2f} (goal 1.7)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=[*JOBS, "scalapack"])
    parser.add_argument("--repeats", type=int, default=1)
    arguments = parser.parse_args()
    OUT.mkdir(exist_ok=True)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    limits = measure_limits()
    print(f"Limits on two cores: dgemm {limits.dgemm / 1e9:.1f} GFLOP/s, memory {limits.memory / 1e9:.1f} GB/s\n")
    print("| job | peer, s | semiamp, s | ratio | goal | MB a rank | kernels |\n|---|---|---|---|---|---|---|")
    for name in arguments.jobs:
        if name == "scalapack":
            compare_with_scalapack(arguments.repeats)
        else:
            compare(name, limits, arguments.repeats)
        sys.stdout.flush()
    RESULT.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
