"""Adaptive TAP with SciPy: one Cholesky factorisation and one triangular inverse a round, in place.

    adaptive_peer.py J.npy BETA THETA OUT.h5 [--semicircle] [--correlations]

It starts from the self-consistent solution, with the eigenvalues of J or, with --semicircle, with V = β²v̄.
"""

import argparse
from collections.abc import Callable

import h5py
import numpy as np
from scipy import linalg, optimize
from scipy.linalg import blas, lapack

Array = np.ndarray
TOLERANCE = 1e-10
MEMORY = 8


def rms(x: Array) -> float:
    return float(np.sqrt(np.mean(x * x)))


def solve_for_m(k: Array, b: float, m: Array, onsager: Callable[[Array], Array | float], tolerance: float) -> Array:
    """Anderson mixing, with products that read one triangle of k."""
    images: list[Array] = []
    residuals: list[Array] = []
    for _ in range(1000):
        image = np.tanh(b + blas.dsymv(1.0, k, m) - onsager(m) * m)
        if rms(image - m) < tolerance:
            return image
        images, residuals = [*images[-MEMORY:], image], [*residuals[-MEMORY:], image - m]
        weights = np.linalg.lstsq(np.diff(residuals, axis=0).T, residuals[-1], rcond=None)[0]
        m = np.clip(image - weights @ np.diff(images, axis=0), -1, 1)
    raise ArithmeticError("m has not converged")


def scalar_onsager(eigenvalues: Array, v: float) -> float:
    lowest = max(eigenvalues[-1] - (1 - 0.5 / len(eigenvalues)) / v, eigenvalues[0])
    return float(
        optimize.brentq(lambda x: np.mean((eigenvalues - x) / (1 + v * (x - eigenvalues))), lowest, eigenvalues[-1])
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("matrix")
    parser.add_argument("beta", type=float)
    parser.add_argument("theta", type=float)
    parser.add_argument("output")
    parser.add_argument("--semicircle", action="store_true")
    parser.add_argument("--correlations", action="store_true")
    given = parser.parse_args()
    k = given.beta * np.load(given.matrix).T
    n, work = len(k), np.empty_like(k)
    eigenvalues = None if given.semicircle else linalg.eigvalsh(k, check_finite=False)

    def first_term(m: Array) -> float:
        v = 1 - rms(m) ** 2
        return given.beta**2 * v if eigenvalues is None else scalar_onsager(eigenvalues, v)

    m = solve_for_m(k, given.theta, np.full(n, np.tanh(given.theta)), first_term, 1e-4)
    onsager, inversions = np.full(n, first_term(m)), 0

    def fixed_term(_: Array) -> Array:
        return onsager

    while True:
        precision = onsager + 1 / (1 - m * m)
        np.negative(k, out=work)
        work[np.diag_indices(n)] += precision
        factor, failed = lapack.dpotrf(work, lower=True, overwrite_a=True)
        assert not failed and inversions < 100
        inverse, _ = lapack.dtrtri(factor, lower=True, overwrite_c=True)
        change = precision - 1 / np.einsum("ij,ij->j", inverse, inverse) - onsager
        inversions += 1
        if rms(change) < TOLERANCE:
            break
        onsager += change
        m = solve_for_m(k, given.theta, m, fixed_term, max(TOLERANCE / 10, rms(change) / 100))
    with h5py.File(given.output, "w") as file:
        file["m"], file["inversions"] = m, inversions
        if given.correlations:
            lower, _ = lapack.dlauum(inverse, lower=True, overwrite_c=True)
            file["covariance"] = lower.T + np.tril(lower, -1)


if __name__ == "__main__":
    main()
