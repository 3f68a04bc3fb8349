"""What a call from Python adds to the program's own time, over 50 arrays of N = 300.

The program alone reads the same matrix from a file that is already there, and writes its result. The two take turns.
"""

import statistics
import subprocess
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from program import PROGRAM

import semiamp

N, ARRAYS = 300, 50
GOAL_MS = 50
JOBS: list[dict[str, Any]] = [{"beta": 0.5, "theta": 0.5, "onsager": onsager} for onsager in ("adaptive", "theory")]


def compare(settings: dict[str, Any], folder: Path) -> None:
    random = np.random.default_rng(0)
    flags = [f"--{key}={value}" for key, value in settings.items()]
    alone, called = [], []
    for _ in range(ARRAYS):
        upper = np.triu(random.normal(size=(N, N)), 1) / N**0.5
        np.save(folder / "J.npy", upper + upper.T)
        command = [PROGRAM, "tap", "--matrix=J.npy", *flags, "--output=run.h5", "--force"]
        start = time.perf_counter()
        subprocess.run(command, cwd=folder, capture_output=True, check=True)
        between = time.perf_counter()
        semiamp.tap(matrix=upper + upper.T, **settings)
        alone.append(1e3 * (between - start))
        called.append(1e3 * (time.perf_counter() - between))
    own, whole = statistics.mean(alone), statistics.mean(called)
    print(f"{' '.join(flags)}: the program takes {own:.0f} ms and a call {whole:.0f} ms")
    print(f"  The call adds {whole - own:.0f} ms, against a goal of {GOAL_MS} ms.")


if __name__ == "__main__":
    warnings.simplefilter("ignore", semiamp.SemiampWarning)
    with tempfile.TemporaryDirectory() as scratch:
        for job in JOBS:
            compare(job, Path(scratch))
