"""Which ensembles are semi-random? Runs four tests on each, prints a table, and draws FOLDER/semirandom.svg.

    python3 examples/semirandom.py FOLDER

It needs h5py, and semiamp on the PATH. It takes a few minutes.
"""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

SIZE = "-n 1000 --samples 48"


@dataclass
class Case:
    label: str
    ensemble: str
    real_lambda: float = 3.5
    beta: float = 1.2


CASES = [
    Case("`sk`", "sk"),
    Case("B = [1.6 0.4; 0.4 1.6]", "sk --profile even.txt"),
    Case("B = [3 0.4; 0.4 0.2]", "sk --profile uneven.txt"),
    Case("σ = 0.5 and 1.5, φ = 2", "hopfield --phi 2 --population sigma.txt", 7, 0.5),
    Case("the same in a Haar basis", "haar --spectrum population.h5:/spectrum/eigenvalues", 7, 0.5),
    *(Case(f"band, W = {width}", f"sk --band {width}") for width in (64, 8)),
    *(Case(f"d = {degree}", f"sk --entries rademacher --degree {degree}") for degree in (128, 16, 4)),
    *(Case(f"ν = {nu}", f"sk --entries student --nu {nu}") for nu in (8, 5, 3)),
    Case("c = 2", "sk --spike 2"),
    Case("c = 0.5, flat", "sk --spike 0.5 --spike-direction flat"),
]
DRAWN = ["`sk`", "band, W = 8", "d = 4", "ν = 5"]


def semiamp(arguments: str, folder: Path) -> None:
    """Exit code 3 says that a sample failed, which is a result here."""
    run = subprocess.run(["semiamp", *arguments.split(), "--force"], cwd=folder, capture_output=True, text=True)
    if run.returncode not in (0, 3):
        sys.exit(run.stderr)


def verdict(result: h5py.File) -> str:
    return {1: "holds", 0: "fails"}.get(result["checks/prediction_passed"][()], "open")


def kurtosis(hermite: np.ndarray) -> float:
    """From the means of the normalised Hermite polynomials H₁, H₂, …"""
    second = 1 + np.sqrt(2) * hermite[1]
    return (np.sqrt(24) * hermite[3] + 6 * second - 3) / second**2


def row(index: int, case: Case, folder: Path) -> str:
    jobs = {
        "bulk": "local-law --energy 0.5 --eta 0.1",
        "real": f"local-law --lambda {case.real_lambda}",
        "tap": f"tap --beta {case.beta} --theta 1.5 --iterations 3 --no-local-law",
        "amp": "amp --nonlinearity 3*tanh(x+0.5) --iterations 3 --no-local-law",
    }
    for name, job in jobs.items():
        semiamp(f"{job} --ensemble {case.ensemble} {SIZE} -o {name}-{index}.h5", folder)
    bulk, real, tap, amp = (h5py.File(folder / f"{name}-{index}.h5") for name in jobs)
    cells = [
        f"{bulk['average/entrywise_ratio'][0, 0]:.1f}",
        f"{real['average/resolvent_ratio'][()]:.1f}",
        f"{tap['average/step'][3] / tap['theory/step'][3]:#.3g}, {verdict(tap)}",
        f"{kurtosis(amp['average/hermite'][3]):#.3g}, {verdict(amp)}",
    ]
    return f"| {case.label} | {' | '.join(cells)} |"


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    np.savetxt(folder / "even.txt", [[1.6, 0.4], [0.4, 1.6]])
    np.savetxt(folder / "uneven.txt", [[3, 0.4], [0.4, 0.2]])
    np.savetxt(folder / "sigma.txt", [0.5, 1.5])
    spectrum = f"local-law --ensemble {CASES[3].ensemble} -n 1000 --energy 0 --eta 1 --diagonal-only"
    semiamp(f"{spectrum} -o population.h5", folder)
    print("| ensemble | entrywise ratio | resolvent ratio | `tap` | `amp` |\n|---|--:|--:|---|---|")
    for index, case in enumerate(CASES):
        print(row(index, case, folder), flush=True)
    files = " ".join(f"tap-{index}.h5" for index, case in enumerate(CASES) if case.label in DRAWN)
    semiamp(f"plot {files} --kind steps,histogram -o semirandom.svg", folder)


if __name__ == "__main__":
    main()
