"""The speed of the replica theory and of message passing.

A step of message passing is bound by memory, so it is set beside the fastest plain read of an array
of the same size that OpenBLAS manages on the same cores, in the same run.
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
from program import PROGRAM, on_ranks

STEPS = 12

THEORIES = {
    "start-up: a Gaussian prior, in closed form": "--prior gaussian --snr 0",
    "spiked Wigner, snr = 2": "--snr 2",
    "spiked Wigner, at the threshold": "--snr 1",
    "tensor, p = 3, two branches": "--order 3 --snr 6.8",
    "binary perceptron, two branches": "--model probit --noise 0 --alpha 1.3",
    "Gauss-Bernoulli sensing": "--model linear --prior gauss-bernoulli --density 0.3 --noise 0 --alpha 0.4",
    "generative spike, sign layer": "--model generative --prior gaussian --alpha 2 --channel sign",
    "spiked Wigner, K = 2, random λ": "--rank 2 --snr 2 --side 0.05",
    "committee, K = 2": "--model committee --rank 2 --alpha 1.7",
}

# The flags, and the share of an n × n matrix that is stored.
PASSES = {
    "spiked, K = 1": ("--snr 1.5 --side 0.01", 0.5),
    "spiked, K = 2": ("--snr 1.5 --side 0.01 --rank 2", 0.5),
    "asymmetric, K = 2": ("--model asymmetric --snr 1.5 --side 0.01 --rank 2", 1.0),
    "probit, K = 1": ("--model probit", 1.0),
    "linear, K = 2": ("--model linear --rank 2", 1.0),
    "committee, K = 2": ("--model committee --rank 2", 1.0),
}


def wall_time(flags: str) -> float:
    """The best of ten whole runs of `semiamp overlap`."""
    times = []
    for _ in range(10):
        start = time.perf_counter()
        subprocess.run([PROGRAM, "overlap", *flags.split()], check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return min(times)


def theory_times() -> None:
    print("| all branches and the integration error, whole process | ms |\n|---|--:|")
    for name, flags in THEORIES.items():
        print(f"| {name} | {1e3 * wall_time(f'--theory-only {flags}'):.0f} |")


def bandwidth(n: int) -> float:
    """Bytes per second over STEPS reads, by the faster of a matrix-vector product and a dot product."""
    matrix, best = np.arange(n * n, dtype=float).reshape(n, n), np.inf
    for left, right in [(matrix, np.ones(n)), (matrix.ravel(), matrix.ravel())]:
        start = time.perf_counter()
        for _ in range(STEPS):
            left @ right
        best = min(best, time.perf_counter() - start)
    return float(STEPS * matrix.nbytes / best)


def step_time(flags: str, n: int, ranks: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder) / "result.h5"
        arguments = f"overlap --method amp -n {n} --iterations {STEPS} --no-theory {flags}".split()
        subprocess.run([*on_ranks(ranks), *arguments, "-o", str(result)], check=True, capture_output=True)
        with h5py.File(result) as file:
            return float(file["timing/iterate"][0] / file["posterior/steps"][0])


def pass_times(n: int, ranks: int) -> None:
    print(f"\n| one step at n = {n} | memory, GB/s | threads, ms | share | {ranks} ranks, ms | share |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, (flags, stored) in PASSES.items():
        # The bandwidth of a shared machine drifts, so it is measured anew beside each case.
        rounds = [(1 / bandwidth(n), step_time(flags, n, 1), step_time(flags, n, ranks)) for _ in range(2)]
        per_byte, *times = np.min(rounds, axis=0)
        cells = (f"{1e3 * seconds:.0f} | {8 * stored * n * n * per_byte / seconds:.0%}" for seconds in times)
        print(f"| {name} | {1e-9 / per_byte:.1f} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-n", type=int, default=16384)
    parser.add_argument("--ranks", type=int, default=len(os.sched_getaffinity(0)), help="default: one per core")
    arguments = parser.parse_args()
    theory_times()
    pass_times(arguments.n, arguments.ranks)


if __name__ == "__main__":
    main()
