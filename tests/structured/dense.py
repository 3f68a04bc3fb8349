"""Designs for VAMP, and its results by dense algebra."""

import itertools
from pathlib import Path

import h5py
import numpy as np
from scipy import special, stats

RNG = np.random.default_rng(0)


def arrays(path, *names):
    with h5py.File(path) as file:
        return [np.squeeze(file[name][0]) for name in names]


def gaussian(rows, columns):
    return RNG.standard_normal((rows, columns)) / np.sqrt(columns)


def write_designs():
    for name, shape in {"wide": (90, 130), "tall": (200, 70)}.items():
        left, values, right = np.linalg.svd(gaussian(*shape), full_matrices=False)
        np.save(f"ill-{name}", left * np.geomspace(3, 3e-4, len(values)) @ right)
        np.save(f"mean-{name}", gaussian(*shape) + 0.5)
        deficient = gaussian(shape[0], 30) @ gaussian(30, shape[1])
        deficient[:, 3], deficient[:, 5] = 0, deficient[:, 6]
        np.save(f"deficient-{name}", deficient)


def write_correlated_designs():
    design = gaussian(300, 600)
    np.save("uneven", design * np.exp(RNG.standard_normal(600)))
    for column in range(1, 600):
        design[:, column] = 0.9 * design[:, column - 1] + np.sqrt(0.19) * design[:, column]
    np.save("correlated", design)


def check_closed_forms(snr, noise):
    paths = list(Path().glob("*.h5"))
    assert len(paths) == 18
    for path in paths:
        design, y, mean, variance = arrays(
            path, "instance/design", "instance/observations", "estimate/mean", "estimate/variance"
        )
        covariance = np.linalg.inv(np.eye(design.shape[1]) + snr / noise * design.T @ design)
        assert np.abs(mean - covariance @ design.T @ y * np.sqrt(snr) / noise).max() < 1e-8, path
        evidence = stats.multivariate_normal(cov=snr * design @ design.T + noise * np.eye(len(y))).logpdf(y)
        error = abs(arrays(path, "estimate/log_evidence")[0] - evidence)
        if "cg" in path.name:
            # Each term of ½ ln det spans less than 8, and the probes find their sum to within √n times that.
            assert error < 8 * np.sqrt(min(design.shape)), path
        else:
            assert error < 1e-7 and np.abs(variance - np.diag(covariance)).max() < 1e-8, path


def check_singular_values(names, condition):
    for name in names:
        design, stored = arrays(f"{name}.h5", "instance/design", "instance/singular_values")
        law = condition ** -((np.arange(len(stored)) + 0.5) / len(stored))
        assert np.abs(stored - law * np.sqrt(len(design) / (law @ law))).max() < 1e-12, name
        assert np.abs(stored - np.linalg.svd(design, compute_uv=False)).max() < 1e-12, name


def check_supports(path, density, noise):
    """Orthogonal columns make the posterior a product, so VAMP is exact."""
    design, y = arrays(path, "instance/design", "instance/observations")
    supports = np.array(list(itertools.product([0, 1], repeat=design.shape[1])))
    ln_weights = stats.bernoulli(density).logpmf(supports).sum(axis=1)
    for index, support in enumerate(supports):
        kept = design[:, support == 1]
        precision, field = np.eye(support.sum()) + kept.T @ kept / noise, kept.T @ y / noise
        ln_weights[index] += 0.5 * (field @ np.linalg.solve(precision, field) - np.linalg.slogdet(precision)[1])
    inclusion, evidence = arrays(path, "estimate/inclusion", "estimate/log_evidence")
    assert np.abs(inclusion - special.softmax(ln_weights) @ supports).max() < 1e-9
    assert abs(evidence - special.logsumexp(ln_weights) - stats.norm.logpdf(y, scale=np.sqrt(noise)).sum()) < 1e-8


def write_quartic_matrix(n):
    grid = np.linspace(-np.sqrt(3), np.sqrt(3), 10001)
    mass = np.cumsum((1.5 + grid**2) * np.sqrt(np.maximum(3 - grid**2, 0)))
    basis = np.linalg.qr(gaussian(n, n))[0]
    matrix = basis * np.interp((np.arange(n) + 0.5) / n, mass / mass[-1], grid) @ basis.T
    np.save("quartic", (matrix + matrix.T) / 2)


def check_outlier(path):
    upper, signal, outlier, overlap = arrays(
        path, "instance/observations", "instance/signal", "pca/outlier", "pca/overlap"
    )
    matrix = np.zeros((len(signal), len(signal)))
    matrix[np.triu_indices(len(signal))] = upper / np.sqrt(len(signal))
    values, vectors = np.linalg.eigh(matrix, "U")
    assert abs(values[-1] - outlier) < 1e-9 and abs((vectors[:, -1] @ signal) ** 2 / (signal @ signal) - overlap) < 1e-7
