"""VAMP for sparse linear regression as a researcher would write it in NumPy. It plants a Gauss-Bernoulli signal.

    vamp_peer.py DESIGN.npy|N STEPS OUTPUT.h5 [--variances]

A file is a wide design, whose smaller Gram matrix is diagonalised once. A number N asks for a Hadamard design of
N/2 rows and of condition number 10. --variances adds the variance of each site, from its own precision.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass

import h5py
import numpy as np
from peer import walsh

DENSITY, NOISE, CONDITION = 0.1, 1e-3, 10.0


@dataclass(frozen=True)
class Design:
    """θ = Uᵀ·A, for an orthogonal U and an A whose rows are orthogonal, with the squared lengths ℓ."""

    n: int
    squares: np.ndarray
    apply: Callable[[np.ndarray], np.ndarray]
    transpose: Callable[[np.ndarray], np.ndarray]
    entries: Callable[[], np.ndarray]


def stored(theta: np.ndarray) -> Design:
    squares, u = np.linalg.eigh(theta @ theta.T)
    return Design(theta.shape[1], squares, lambda x: theta @ x @ u, lambda y: u @ y @ theta, lambda: u.T @ theta)


def hadamard(n: int, rng: np.random.Generator) -> Design:
    signs, rows = 2.0 * rng.integers(0, 2, n, np.int8) - 1, rng.permutation(n)[: n // 2]
    squares = np.geomspace(1, CONDITION**-2, n // 2)
    squares /= squares.mean()
    lengths = np.sqrt(squares)

    def transpose(y: np.ndarray) -> np.ndarray:
        padded = np.zeros(n)
        padded[rows] = lengths * y
        return signs * walsh(padded)

    return Design(n, squares, lambda x: lengths * walsh(signs * x)[rows], transpose, lambda: np.empty(0))


def denoise(precision: float | np.ndarray, field: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    slab = field / (1 + precision)
    inclusion = 1 / (1 + (1 / DENSITY - 1) * np.sqrt(1 + precision) * np.exp(-0.5 * field * slab))
    mean = inclusion * slab
    return mean, inclusion / (1 + precision) + mean * (slab - mean)


def main() -> None:
    source, steps, output, *options = sys.argv[1:]
    rng = np.random.default_rng(0)
    design = hadamard(int(source), rng) if source.isdigit() else stored(np.load(source))
    n, squares = design.n, design.squares
    signal = rng.standard_normal(n) * (rng.random(n) < DENSITY)
    observations = design.apply(signal) + np.sqrt(NOISE) * rng.standard_normal(len(squares))
    mean, variance, precision, field, errors = np.zeros(n), DENSITY, 0.0, np.zeros(n), []
    for _ in range(int(steps)):
        guess, tau = (mean - variance * field) / (1 - precision * variance), variance / (1 - precision * variance)
        gains = 1 / (NOISE + tau * squares)
        e, h = design.transpose(gains * (observations - design.apply(guess))), squares @ gains / n
        precision, field = h / (1 - tau * h), (h * guess + e) / (1 - tau * h)
        mean, variances = denoise(precision, field)
        variance, error = variances.mean(), signal - mean
        errors.append(error @ error / n)
    with h5py.File(output, "w") as file:
        file["posterior/mmse_by_step"] = [errors]
        if "--variances" in options:
            h = gains @ design.entries() ** 2
            file["mean"], file["variance"] = mean, denoise(h / (1 - tau * h), (h * guess + e) / (1 - tau * h))[1]


if __name__ == "__main__":
    main()
