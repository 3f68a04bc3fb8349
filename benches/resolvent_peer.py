"""The local law of one SK matrix at one complex z, as a researcher would measure it with NumPy and SciPy.

    resolvent_peer.py real-form|real-form-whole|inv N E ETA [--matrix J.npy]

With A = E − J, `real-form` uses G = (A − iη)·(A² + η²)⁻¹, which needs only real and symmetric routines. Its last
product is taken in blocks of the lower triangle; `real-form-whole` takes it in one call.
It prints the seconds that G took, and the entrywise deviation, the averaged one and the Ward residual.
"""

import argparse
import time

import numpy as np
from scipy import linalg
from scipy.linalg import blas, lapack

BLOCK = 256


def mirror(a: np.ndarray) -> None:
    """Copies the lower triangle over the upper one."""
    for j in range(0, len(a), BLOCK):
        block = a[j : j + BLOCK, j : j + BLOCK]
        block[:] = np.tril(block) + np.tril(block, -1).T
        a[j : j + BLOCK, j + BLOCK :] = a[j + BLOCK :, j : j + BLOCK].T


def draw(n: int) -> np.ndarray:
    rng, coupling = np.random.default_rng(1), np.zeros((n, n), order="F")
    for j in range(n):
        coupling[j:, j] = rng.standard_normal(n - j) / np.sqrt(n)
    coupling[np.diag_indices(n)] *= np.sqrt(2)
    mirror(coupling)
    return coupling


def real_form(a: np.ndarray, eta: float, block: int) -> tuple[np.ndarray, np.ndarray]:
    """It takes 3N³ flops with narrow blocks, and 4N³ with one."""
    n, square = len(a), blas.dsyrk(1.0, a, lower=1)
    square[np.diag_indices(n)] += eta**2
    inverse = lapack.dpotri(lapack.dpotrf(square, lower=1, overwrite_a=1)[0], lower=1, overwrite_c=1)[0]
    mirror(inverse)
    real = np.empty_like(a)
    for j in range(0, n, block):
        real[j:, j : j + block] = blas.dgemm(1.0, a[:, j:], inverse[:, j : j + block], trans_a=1)
    mirror(real)
    inverse *= -eta
    return real, inverse


def plain_inverse(a: np.ndarray, eta: float) -> tuple[np.ndarray, np.ndarray]:
    shifted = a.astype(complex, order="F")
    shifted[np.diag_indices(len(a))] += 1j * eta
    resolvent = linalg.inv(shifted, overwrite_a=True, check_finite=False)
    return resolvent.real, resolvent.imag


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("method", choices=["real-form", "real-form-whole", "inv"])
    parser.add_argument("n", type=int)
    parser.add_argument("energy", type=float)
    parser.add_argument("eta", type=float)
    parser.add_argument("--matrix")
    given = parser.parse_args()
    n, z = given.n, complex(given.energy, given.eta)
    a = np.load(given.matrix).T if given.matrix else draw(n)
    start = time.perf_counter()
    a *= -1
    a[np.diag_indices(n)] += z.real
    if given.method == "inv":
        real, imaginary = plain_inverse(a, z.imag)
    else:
        real, imaginary = real_form(a, z.imag, BLOCK if given.method == "real-form" else n)
    seconds = time.perf_counter() - start
    m, diagonal = 2 / (z + np.sqrt(z - 2) * np.sqrt(z + 2)), real.diagonal() + 1j * imaginary.diagonal()
    largest, ward = np.abs(diagonal - m).max(), 0.0
    for j in range(0, n, 16):
        squares = real[:, j : j + 16] ** 2 + imaginary[:, j : j + 16] ** 2
        ward = max(ward, np.abs(z.imag * squares.sum(axis=0) / diagonal[j : j + 16].imag + 1).max())
        np.fill_diagonal(squares[j:], 0)
        largest = max(largest, np.sqrt(squares.max()))
    print(seconds, largest, abs(diagonal.mean() - m), ward)


if __name__ == "__main__":
    main()
