"""The local law at one complex z on two ranks, against resolvent_peer.py on the same two cores.

It compares whole processes, and the inversions alone, after it has seen that all find the same G.
"""

import argparse
import math
import os
import statistics
import sys

import h5py
import numpy as np
from compare import HERE, OUT, RESULT, measure, seconds
from program import PROGRAM, TWO_RANKS

PEER = [sys.executable, str(HERE / "resolvent_peer.py")]
GOALS = {"real-form": 1.3, "real-form-whole": 1.3, "inv": 3}
ENERGY, RANKS = 0.5, 2


def semiamp(n: int, *flags: str) -> list[str]:
    point = f"--ensemble sk -n {n} --energy {ENERGY} --eta {10 / n}"
    return [*TWO_RANKS, PROGRAM, "local-law", "--quiet", *point.split(), *flags, "-o", str(RESULT)]


def peer(method: str, n: int, *flags: str) -> list[str]:
    return [*PEER, method, str(n), str(ENERGY), str(10 / n), *flags]


def printed() -> list[float]:
    return [float(word) for word in (OUT / "bench.log").read_text().split()]


def check_agreement(n: int) -> None:
    measure(semiamp(n, "--save-matrix"))
    with h5py.File(RESULT) as result:
        np.save(OUT / "J.npy", result["matrix/coupling"][0])
        own = result["complex_law/entrywise_deviation"][0, 0, 0]
    for method in GOALS:
        measure(peer(method, n, "--matrix", "J.npy"))
        assert math.isclose(printed()[1], own, rel_tol=1e-8), f"{method} finds {printed()[1]}, and semiamp {own}"
    (OUT / "J.npy").unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-n", type=int, default=4096)
    parser.add_argument("--repeats", type=int, default=5)
    given = parser.parse_args()
    OUT.mkdir(exist_ok=True)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:RANKS])
    check_agreement(600)
    print(f"| N = {given.n}, η = 10/N | peer, s | semiamp, s | ratio | goal | ratio for G alone |\n" + "|---" * 6 + "|")
    for method, goal in GOALS.items():
        rounds = []
        for _ in range(given.repeats):
            other, other_inversion = measure(peer(method, given.n)).seconds, printed()[0]
            own = measure(semiamp(given.n))
            with h5py.File(RESULT) as result:
                rounds.append((other, own.seconds, other / own.seconds, other_inversion / seconds(result, "resolvent")))
        theirs, ours, ratio, alone = map(statistics.median, zip(*rounds, strict=True))
        print(f"| {method} | {theirs:.2f} | {ours:.2f} | {ratio:.2f} | {goal} | {alone:.2f} |", flush=True)
    goal_bytes = 1.25 * 8 * given.n**2 / RANKS + 200e6
    print(f"\nThe larger rank took {own.peak_bytes / 1e6:.0f} MB; the goal is {goal_bytes / 1e6:.0f} MB.")
    RESULT.unlink()


if __name__ == "__main__":
    main()
