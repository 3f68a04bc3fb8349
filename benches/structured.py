"""VAMP against vamp_peer.py on the same two cores, as whole processes. Each plants its own signal."""

import argparse
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np
from ising import time_cells
from program import PROGRAM, TWO_RANKS
from vamp_peer import CONDITION, DENSITY, NOISE

PEER = [sys.executable, str(Path(__file__).resolve().with_name("vamp_peer.py"))]
STEPS = 20
MODEL = f"--model linear --prior gauss-bernoulli --density {DENSITY} --noise {NOISE}"
RUN = f"--method vamp --iterations {STEPS} --damping 0 -o own.h5 --force"


def compare(name: str, n: int, own: list[str], peer: list[str], repeats: int, folder: Path) -> None:
    cells = time_cells(peer, own, repeats, folder, digits=2)
    with h5py.File(folder / "own.h5") as result, h5py.File(folder / "peer.h5") as other:
        errors = [file["posterior/mmse_by_step"][0, -1] for file in (result, other)]
        # The error is that of about ρn coordinates, each with a relative variance of a few.
        assert abs(np.log(errors[0] / errors[1])) < 10 / np.sqrt(DENSITY * n), f"the errors differ: {errors}"
        steps = result["posterior/steps"][0]
    print(f"| {name} | {steps:.0f} | {cells} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    repeats = parser.parse_args().repeats
    with tempfile.TemporaryDirectory() as name:
        folder, n = Path(name), 2**22
        np.save(folder / "design.npy", np.random.default_rng(1).standard_normal((2000, 4000)) / np.sqrt(4000))
        hadamard = f"--design hadamard -n {n} --alpha 0.5 --condition {CONDITION}"
        print("| design | semiamp's steps | peer, s | semiamp, s | ratio |\n|---|--:|--:|--:|--:|")
        for label, sites, launcher, flags, source, options in [
            ("Stored, 2000×4000", 4000, [], "--design design.npy", "design.npy", []),
            (
                "The same, with variances",
                4000,
                [],
                "--design design.npy --save-estimate",
                "design.npy",
                ["--variances"],
            ),
            ("`hadamard`, n = 2²²", n, [], hadamard, str(n), []),
            ("The same on two ranks", n, TWO_RANKS, hadamard, str(n), []),
        ]:
            own = [*launcher, PROGRAM, "overlap", *f"{MODEL} {flags} {RUN}".split()]
            compare(label, sites, own, [*PEER, source, str(STEPS), "peer.h5", *options], repeats, folder)


if __name__ == "__main__":
    main()
