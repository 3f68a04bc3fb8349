"""Speed-up of two ranks over one, growth with samples and points, and the time that one thread works alone.

Usage: SEMIAMP=path/to/semiamp python3 benches/scaling.py [dense] [sweep] [samples] [points] [serial]
Every time is that of the whole process; a speed-up has one thread per rank, and takes the best of REPEATS.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import h5py
from program import PROGRAM, on_ranks

REPEATS = 2
TINY = ["tap", "--ensemble", "sk", "--beta", "0.2", "--theta", "1.5", "-n", "8"]
TAP = ["tap", "--ensemble", "sk", "--beta", "1.2", "--theta", "1.5"]


def measure(ranks: int, arguments: list[str], study: str = "") -> tuple[float, float]:
    """The seconds of a run in a fresh folder, and the peak megabytes of the rank that finishes it."""
    with tempfile.TemporaryDirectory(dir="out") as folder:
        Path(folder, "study.toml").write_text(f'command = "tap"\nensemble = "sk"\ntheta = 1.5\n{study}')
        command = [*on_ranks(ranks), *arguments, "--threads", "1", "--quiet", "-o", "result"]
        start = time.perf_counter()
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        seconds = time.perf_counter() - start
        with h5py.File(Path(folder, "result", "summary.h5" if study else "")) as result:
            return seconds, float(result.attrs["peak_memory"]) / 1e6


def speedup(name: str, goal: float, arguments: list[str], study: str = "") -> None:
    rounds = [[measure(ranks, arguments, study)[0] for ranks in (1, 2)] for _ in range(REPEATS)]
    one, two = map(min, zip(*rounds, strict=True))
    print(f"{name}: {one:.2f} s on one rank, {two:.2f} s on two; speed-up {one / two:.2f} (goal {goal})")


def growth(name: str, count: int, run: Callable[[int], tuple[float, float]]) -> None:
    (short, small), (long, large) = run(count), run(10 * count)
    print(f"{count} and {10 * count} {name}: {short:.2f} and {long:.2f} s, {small:.1f} and {large:.1f} MB")


def serial_share(n: int) -> None:
    """The program times the stretches in which it shares work among its two threads."""
    with tempfile.TemporaryDirectory(dir="out") as folder:
        command = [PROGRAM, *TAP, "-n", str(n), "--threads", "2", "-o", "result"]
        debugging = os.environ | {"SEMIAMP_LOG": "debug"}
        said = subprocess.run(command, cwd=folder, env=debugging, check=True, capture_output=True, text=True).stderr
    alone, whole = map(float, re.findall(r"([\d.]+) s of ([\d.]+) s were spent on one thread", said)[0])
    print(f"N = {n} on two threads: {alone:.2f} of {whole:.1f} s on one thread, or {alone / whole:.2%} (goal 1%)")


def grid(points: int) -> str:
    return f"n = 128\n[sweep]\nbeta = {{ from = 0.5, to = 1.2, count = {points} }}"


SWEEP = ["sweep", "study.toml"]
UNEVEN = "samples = 4\n[sweep]\nbeta = [0.4, 0.6, 0.8, 1.0, 1.2]\nn = [512, 1024, 2048]"
CASES: dict[str, Callable[[], None]] = {
    "dense": lambda: speedup("dense job, N = 8192", 1.7, [*TAP, "-n", "8192"]),
    "sweep": lambda: speedup("sweep of 15 uneven points", 1.85, SWEEP, UNEVEN),
    "samples": lambda: growth("samples", 2000, lambda count: measure(1, [*TINY, "--samples", str(count)])),
    "points": lambda: growth("points", 100, lambda count: measure(1, SWEEP, grid(count))),
    "serial": lambda: serial_share(16384),
}

if __name__ == "__main__":
    Path("out").mkdir(exist_ok=True)
    for case in sys.argv[1:] or CASES:
        CASES[case]()
