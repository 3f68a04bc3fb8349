"""States enumerated and spins updated per second, on one rank and on two, beside NumPy.

Each case is a single instance, so the two ranks share its states or its chains. Its time is that
of the whole posterior, observables and diagnostics included, and the best of a few runs.
"""

import argparse
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from program import MPIRUN, PROGRAM

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # One thread for NumPy, and for each rank.

import h5py  # noqa: E402
import numpy as np  # noqa: E402

REPLICAS = 4


@dataclass
class Case:
    name: str
    flags: str
    work: float


def enumeration(name: str, bits: int, flags: str) -> Case:
    return Case(f"exact: {name}", f"--method exact {flags}", 2.0**bits)


def sampling(name: str, variables: int, sweeps: int, temperatures: int, flags: str) -> Case:
    schedule = f"--replicas {REPLICAS} --sweeps {sweeps} --temperatures {temperatures}"
    updates = REPLICAS * temperatures * (sweeps + sweeps // 2) * variables
    return Case(f"mcmc: {name}", f"--method mcmc --side 0.05 {schedule} {flags}", updates)


CASES = [
    enumeration("spiked, K = 1, n = 31", 31, "-n 31"),
    enumeration("spiked, K = 2, n = 15", 30, "-n 15 --rank 2 --snr 2"),
    enumeration("order 3, n = 22", 22, "-n 22 --order 3"),
    enumeration("probit, n = 22", 22, "-n 22 --model probit"),
    enumeration("committee, K = 2, n = 12", 24, "-n 12 --rank 2 --model committee"),
    sampling("spiked, K = 2, n = 256", 512, 12000, 1, "-n 256 --rank 2 --snr 2"),
    sampling("spiked, K = 2, n = 1024", 2048, 2400, 1, "-n 1024 --rank 2 --snr 2"),
    sampling("order 3, n = 32", 32, 4000, 12, "-n 32 --order 3 --snr 8"),
    sampling("probit, n = 64", 64, 600, 16, "-n 64 --model probit"),
    sampling("committee, K = 2, n = 32", 64, 1600, 16, "-n 32 --rank 2 --model committee"),
]


def rate(case: Case, ranks: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "result.h5"
        command = [*MPIRUN, "-n", str(ranks), PROGRAM, "overlap", "--no-theory", *case.flags.split(), "-o", str(output)]
        subprocess.run(command, check=True, capture_output=True)
        with h5py.File(output) as result:
            return case.work / float(result["timing/posterior"][0])


def numpy_enumeration(n: int = 26) -> float:
    """ln Z and the mean alone of a pairwise model, with the energies from matrix products."""
    half = n // 2
    coupling = np.random.default_rng(0).standard_normal((n, n)) / n
    spins = 1.0 - 2.0 * (np.arange(2**half)[:, None] >> np.arange(half) & 1)
    start = time.perf_counter()
    first, second = ((spins @ block * spins).sum(1) for block in (coupling[:half, :half], coupling[half:, half:]))
    fields, sums = spins @ coupling[:half, half:], np.zeros(n + 1)
    for row in range(0, len(spins), 8):
        rows = slice(row, row + 8)
        weights = np.exp(fields[rows] @ spins.T + first[rows, None] + second)
        totals = weights.sum(1)
        sums += np.concatenate([[totals.sum()], totals @ spins[rows], weights.sum(0) @ spins])
    return 2.0**n / (time.perf_counter() - start)


def numpy_sampling(n: int = 256, sweeps: int = 200) -> float:
    """The heat bath on spiked Wigner with cached local fields, at K = 1."""
    rng = np.random.default_rng(0)
    spins, noise = rng.choice([-1.0, 1.0], n), np.triu(rng.standard_normal((n, n)), 1)
    coupling = 2 / n * (np.outer(spins, spins) - np.eye(n)) + np.sqrt(2 / n) * (noise + noise.T)
    fields = coupling @ spins
    start = time.perf_counter()
    for _ in range(sweeps):
        for site, allowance in enumerate(rng.logistic(size=n).tolist()):
            if 2 * spins[site] * fields[site] < allowance:
                spins[site] = -spins[site]
                fields += 2 * spins[site] * coupling[site]
    return sweeps * n / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", default="", help="run the cases whose name holds this text")
    options = parser.parse_args()
    peers = {CASES[0].name: numpy_enumeration, CASES[5].name: numpy_sampling}
    print("| states or updates, millions per second | 1 rank | 2 ranks | speed-up | NumPy, 1 core |")
    print("|---|--:|--:|--:|--:|")
    for case in (case for case in CASES if options.only in case.name):
        one, two = np.max([[rate(case, ranks) for ranks in (1, 2)] for _ in range(options.repeats)], axis=0)
        peer = f"{max(peers[case.name]() for _ in range(options.repeats)) / 1e6:.3g}" if case.name in peers else ""
        print(f"| {case.name} | {one / 1e6:.4g} | {two / 1e6:.4g} | {two / one:.2f} | {peer} |", flush=True)


if __name__ == "__main__":
    main()
