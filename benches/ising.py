"""Adaptive TAP on two ranks against adaptive_peer.py on the same two cores and SK matrix, as whole processes."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
from program import PROGRAM, TWO_RANKS

PEER = [sys.executable, str(Path(__file__).resolve().with_name("adaptive_peer.py"))]


def seconds(command: list[str], folder: Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True, cwd=folder)
    return time.perf_counter() - start


def time_cells(peer: list[str], own: list[str], repeats: int, folder: Path, digits: int) -> str:
    """Runs the two in turn. The cells hold their median times, and the median of their ratios."""
    times = [(seconds(peer, folder), seconds(own, folder)) for _ in range(repeats)]
    peer_time, own_time = np.median(times, axis=0)
    ratio = statistics.median(peer / own for peer, own in times)
    return f"{peer_time:.{digits}f} | {own_time:.{digits}f} | {ratio:.1f}"


def compare(name: str, own_flags: str, peer_flags: str, repeats: int, folder: Path) -> None:
    own = [*TWO_RANKS, PROGRAM, "tap", "--onsager", "adaptive", *own_flags.split(), "-o", "own.h5", "--force"]
    cells = time_cells([*PEER, *peer_flags.split()], own, repeats, folder, digits=1)
    with h5py.File(folder / "own.h5") as result, h5py.File(folder / "peer.h5") as peer:
        difference = np.abs(result["iterates/magnetization"][0] - peer["m"]).max()
        assert difference < 1e-8, f"the magnetisations differ by {difference}"
        inversions = f"{peer['inversions'][()]} | {result['statistics/inversions'][0]:.0f}"
    print(f"| {name} | {inversions} | {cells} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-n", type=int, default=4096)
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, sk = Path(name), f"--ensemble sk -n {given.n}"
        draw = f"tap {sk} --beta 0.1 --theta 0.1 --onsager self-consistent --save-matrix -o J.h5"
        seconds([PROGRAM, *draw.split()], folder)
        with h5py.File(folder / "J.h5") as saved:
            np.save(folder / "J.npy", saved["matrix/coupling"][0])
        print(f"| N = {given.n} | peer's inversions | semiamp's | peer, s | semiamp, s | ratio |")
        print("|---|--:|--:|--:|--:|--:|")
        for label, beta, own_flags, peer_flags in [
            ("`sk`", 0.7, sk, "--semicircle"),
            ("`sk`, β = 0.4", 0.4, sk, "--semicircle"),
            ("`sk`, `--correlations`", 0.7, f"{sk} --correlations", "--semicircle --correlations"),
            ("The same J from a file", 0.7, "--matrix J.npy", ""),
        ]:
            flags = f"{own_flags} --beta {beta} --theta 0.5", f"J.npy {beta} 0.5 peer.h5 {peer_flags}"
            compare(label, *flags, given.repeats, folder)


if __name__ == "__main__":
    main()
