"""What stops and kills cost a dense sample, and how well `--dry-run` foretells the benchmarks' times.

Usage: SEMIAMP=path/to/semiamp python3 benches/long.py [stops] [kills] [plans]
"""

import os
import random
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np
from compare import JOBS
from program import on_ranks

MEASURE_THE_MACHINE = ("timing", "communication", "traffic", "flops")
INTERRUPTIONS = 5
REPEATS = 5
# A virtual machine supplies pages faster if they were freed a moment ago, so no run follows another at once.
PAUSE = 5
STOPPED = 75


def arguments(name: str) -> list[str]:
    return ["tap", "--ensemble", *f"{JOBS[name].shared} {JOBS[name].own}".split()]


def start(ranks: int, words: list[str]) -> subprocess.Popen[str]:
    """One rank has both cores, as threads."""
    return subprocess.Popen([*on_ranks(ranks), *words], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def finish(ranks: int, words: list[str]) -> tuple[float, str]:
    """The seconds of a run that must succeed, and what it says."""
    began, process = time.perf_counter(), start(ranks, words)
    said = process.communicate()[0]
    if process.returncode != 0:
        sys.exit(said)
    return time.perf_counter() - began, said


def largest_difference(first: Path, second: Path) -> float:
    largest = 0.0
    with h5py.File(first) as a, h5py.File(second) as b:
        groups = [
            group for name, group in a.items() if isinstance(group, h5py.Group) and name not in MEASURE_THE_MACHINE
        ]
        for dataset in (dataset for group in groups for dataset in group.values() if dataset.dtype == "f8"):
            x, y = dataset[()], b[dataset.name][()]
            differences = np.where(np.isnan(x) & np.isnan(y), 0.0, np.nan_to_num(np.abs(x - y), nan=np.inf))
            largest = max(largest, float(differences.max()))
    return largest


def phase_seconds(path: Path) -> tuple[float, float]:
    """Those of computing, and of saving and restoring checkpoints, over all launches that have left a checkpoint."""
    with h5py.File(path) as result:
        seconds = {name: float(dataset[0]) for name, dataset in result["timing"].items()}
    checkpoints = seconds.pop("checkpoint", 0.0)
    return sum(seconds.values()), checkpoints


def interrupt(ranks: int, words: list[str], after: float, kills: bool) -> None:
    process = start(ranks, words)
    time.sleep(after)
    if not kills:
        process.send_signal(signal.SIGUSR1)
    else:
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split() if ranks > 1 else []
        for pid in [*map(int, children), process.pid]:
            os.kill(pid, signal.SIGKILL)
    said = process.communicate()[0]
    if process.returncode != (-signal.SIGKILL if kills else STOPPED):
        sys.exit(f"the run was not interrupted:\n{said}")


def broken_runs(kills: bool) -> None:
    """Three ranks on two cores are slow in any case, so the work is compared on two ranks throughout as well."""
    chance = random.Random(int(os.environ.get("SEED", "1")))
    for name in ("main", "hopfield"):
        with tempfile.TemporaryDirectory(dir="out") as folder:
            whole = Path(folder, "whole.h5")
            unbroken = min(finish(2, [*arguments(name), "-o", str(whole), "--force"])[0] for _ in range(2))
            for layouts in ([2] * (INTERRUPTIONS + 1), [1, 2, 3, 1, 3, 2]):
                broken = Path(folder, f"broken-{layouts[0]}.h5")
                words = [*arguments(name), "-o", str(broken), "--resume", *["--checkpoint-every", "0.5"] * kills]
                began = time.perf_counter()
                for ranks in layouts[:-1]:
                    interrupt(ranks, words, 0.6 + chance.uniform(0.05, 0.16) * unbroken + 0.5 * kills, kills)
                if "goes on from its checkpoint" not in finish(layouts[-1], words)[1]:
                    sys.exit("the last launch found no checkpoint")
                wall, (computing, saving) = time.perf_counter() - began, phase_seconds(broken)
                redone = computing / phase_seconds(whole)[0] - 1
                print(
                    f"{name}, {'killed' if kills else 'stopped'} on {layouts} ranks: differs by "
                    f"{largest_difference(whole, broken):.1e}; computing {redone:+.0%}, "
                    f"checkpoints {saving:.1f} s, in all {wall:.1f} s against {unbroken:.1f} s"
                )


def plans() -> None:
    """The medians of plans and runs that take turns."""
    for name in ("main", "single", "hopfield", "iterative", "rademacher", "hadamard"):
        planned, measured, measuring = [], [], []
        for _ in range(REPEATS):
            with tempfile.TemporaryDirectory(dir="out") as folder:
                words = [*arguments(name), "-o", str(Path(folder, "run.h5")), "--threads", "1"]
                time.sleep(PAUSE)
                seconds, plan = finish(1, [*words, "--dry-run", "--nodes", "1", "--cores-per-node", "2"])
                planned.append(float(re.findall(r"([\d.]+) seconds", plan)[0]))
                measuring.append(seconds)
                time.sleep(PAUSE)
                measured.append(finish(2, words)[0])
        plan_median, run_median = statistics.median(planned), statistics.median(measured)
        print(
            f"{name}: planned {plan_median:.1f} s, measured {run_median:.1f} s ({plan_median / run_median - 1:+.0%}); "
            f"the plan took {statistics.median(measuring):.1f} s"
        )


CASES: dict[str, Callable[[], None]] = {
    "stops": lambda: broken_runs(kills=False),
    "kills": lambda: broken_runs(kills=True),
    "plans": plans,
}

if __name__ == "__main__":
    Path("out").mkdir(exist_ok=True)
    for case in sys.argv[1:] or CASES:
        CASES[case]()
