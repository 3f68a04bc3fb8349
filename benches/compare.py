"""Whole-process time against a peer on the same two cores, and each job's main kernel against its limit.

    compare.py [--repeats R] [JOB ...]

A job is a key of JOBS, or `scalapack`. It and its peer run in turn, and each figure is the median over the repeats.
"""

import argparse
import math
import os
import shlex
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import h5py
from program import PROGRAM, TWO_RANKS

HERE = Path(__file__).parent.resolve()
OUT = Path("out").resolve()
RESULT = OUT / "bench.h5"
PEER = [sys.executable, str(HERE / "peer.py")]
MANY = [sys.executable, str(HERE / "many.py")]
STEPS = 10


@dataclass(frozen=True)
class Limits:
    dgemm: float  # flops a second
    memory: float  # bytes a second


@dataclass(frozen=True)
class Job:
    shared: str  # the ensemble and the flags that semiamp and peer.py both take
    own: str  # semiamp's further flags
    goal: float | None
    kernels: Callable[[h5py.File, int, Limits], str]
    peer: list[str] | None = None  # in place of peer.py with the shared flags
    launcher: list[str] | None = None  # in place of two ranks


def semiamp(flags: str, launcher: list[str] | None = None) -> list[str]:
    launcher = TWO_RANKS if launcher is None else launcher
    return [*launcher, PROGRAM, "tap", "--quiet", "--ensemble", *flags.split(), "-o", str(RESULT)]


def peer(flags: str) -> list[str]:
    return [*PEER, *flags.split(), "-o", str(RESULT)]


def seconds(result: h5py.File, phase: str) -> float:
    return float(result[f"timing/{phase}"][0])


def dense_kernels(result: h5py.File, n: int, limits: Limits) -> str:
    """Each phase's operations a second over those of dgemm, in any precision. Many samples run two at a time."""
    together = min(2, len(result["timing/resolvent"]))
    rates = {
        name: together * result[f"flops/{name}"][:].sum() / result[f"timing/{name}"][:].sum() / limits.dgemm
        for name in ("generate", "resolvent", "local_law")
    }
    return ", ".join(f"{name} {rate:.0%}" for name, rate in rates.items() if rate > 0) + " of dgemm"


def streaming(bytes_moved: Callable[[h5py.File, int], float]) -> Callable[[h5py.File, int, Limits], str]:
    return lambda result, n, limits: (
        f"iterate {bytes_moved(result, n) / seconds(result, 'iterate') / limits.memory:.0%} of memory"
    )


def solving(bytes_per_entry: float) -> Callable[[h5py.File, int, Limits], str]:
    return streaming(lambda result, n: result["statistics/solver_products"][0] * bytes_per_entry * n * n)


def fourier_kernel(result: h5py.File, n: int, limits: Limits) -> str:
    """A step is two complex FFTs of length 2N."""
    flops = STEPS * 2 * 5 * (2 * n) * math.log2(2 * n)
    return f"iterate {flops / seconds(result, 'iterate') / limits.dgemm:.0%} of dgemm"


DENSE = "--beta 0.8 --theta 0.5"
FAST = "--beta 2 --theta 2 --no-local-law"
LARGE = f"sk -n 8192 {DENSE}"
ITERATIVE = f"sk -n 16384 {DENSE} --no-local-law"
SIGNS = f"{ITERATIVE} --entries rademacher"
# A Hadamard step reads and writes a vector in four passes, and reads two more for its statistics.
# A Haar step t reads its two frames of about 2t reflectors seven times in all.
# Nine in ten products of an iterative solve read the short form of a Gaussian triangle, and the others all of it.
JOBS = {
    "small": Job(f"sk -n 256 {DENSE}", "--samples 2000", 2, dense_kernels, [*MANY, "256", "2000"]),
    "medium": Job(f"sk -n 1024 {DENSE}", "--samples 160", 2, dense_kernels, [*MANY, "1024", "160"]),
    "main": Job("sk -n 8192 --beta 1.2 --theta 1.5", "", None, dense_kernels),
    "sk": Job(LARGE, "", 1.7, dense_kernels),
    "single": Job(LARGE, "--precision single", 2.8, dense_kernels),
    "hopfield": Job("hopfield -n 8192 --beta 0.4 --theta 0.5", "--phi 2", 1.4, dense_kernels),
    "threads": Job(LARGE, "--threads 2", 1, dense_kernels, semiamp(LARGE), launcher=[]),
    "iterative": Job(ITERATIVE, "--resolvent iterative", 4, solving(1.3), peer(f"{ITERATIVE} --iterative")),
    "rademacher": Job(SIGNS, "--resolvent iterative", 25, solving(1 / 8), peer(f"{SIGNS} --iterative")),
    "hadamard": Job(f"hadamard -n {2**24} {FAST}", "", 5, streaming(lambda _, n: STEPS * 10 * 8 * n)),
    "sine": Job(f"sine -n {2**22} {FAST}", "", 6, fourier_kernel),
    "haar": Job(f"haar -n {2**22} {FAST}", "", 3, streaming(lambda _, n: 7 * STEPS**2 * 8 * n)),
}


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: float  # of the largest process


def measure(command: list[str]) -> Run:
    for earlier in (RESULT, OUT / "many.h5"):
        earlier.unlink(missing_ok=True)
    with open(OUT / "bench.log", "w") as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=OUT, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"failed, as {log.name} tells: {shlex.join(command)}")
    return Run(time.perf_counter() - start, usage.ru_maxrss * 1024)


def measure_limits() -> Limits:
    words = subprocess.check_output([*PEER, "limits"], text=True).split()
    return Limits(dgemm=float(words[1]) * 1e9, memory=float(words[4]) * 1e9)


def compare(name: str, limits: Limits, repeats: int) -> None:
    job = JOBS[name]
    commands = job.peer or peer(job.shared), semiamp(f"{job.shared} {job.own}", job.launcher)
    pairs = [[measure(command) for command in commands] for _ in range(repeats)]
    theirs, ours = (statistics.median(run.seconds for run in runs) for runs in zip(*pairs, strict=True))
    ratios = [other.seconds / own.seconds for other, own in pairs]
    with h5py.File(RESULT) as result:
        kernels = job.kernels(result, result["iterates/z"].shape[-1], limits)
    print(
        f"| {name} | {theirs:.1f} | {ours:.2f} | {statistics.median(ratios):.2f} | {job.goal or ''} "
        f"| {min(ratios):.2f} to {max(ratios):.2f} | {pairs[-1][1].peak_bytes / 1e6:.0f} | {kernels} |"
    )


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
        measure(semiamp(LARGE))
        with h5py.File(RESULT) as result:
            own = min(own, seconds(result, "resolvent"))
    print(f"\nResolvent, N = 8192: {own:.2f} s. ScaLAPACK's pdpotrf and pdpotri:")
    for (block, grid_rows), other in times.items():
        print(f"  blocks of {block}, {grid_rows} process rows: {other:.2f} s, ratio {other / own:.2f} (goal 1.7)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=[*JOBS, "scalapack"])
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    OUT.mkdir(exist_ok=True)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    limits = measure_limits()
    print(f"Limits on two cores: dgemm {limits.dgemm / 1e9:.1f} GFLOP/s, memory {limits.memory / 1e9:.1f} GB/s\n")
    print("| job | peer, s | semiamp, s | ratio | goal | range | MB a rank | kernels |\n" + "|---" * 8 + "|")
    for name in arguments.jobs:
        if name == "scalapack":
            compare_with_scalapack(arguments.repeats)
        else:
            compare(name, limits, arguments.repeats)
        sys.stdout.flush()
    RESULT.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
