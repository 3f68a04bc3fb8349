"""Checks result files against plain dense algebra on their saved matrices."""

import h5py
import local_law as reference
import numpy as np

EPSILON = np.finfo(float).eps
EDGES = np.linspace(-5.1, 5.1, 52)


def close(got, wanted, tolerance, what):
    error = np.abs(np.asarray(got) - wanted).max()
    assert error <= tolerance, f"{what} is off by {error:.2e}, more than {tolerance:.2e}"


def points(file):
    for e, energy in enumerate(file["theory/grid_energy"]):
        for h, eta in enumerate(file["theory/grid_eta"]):
            yield (0, e, h), complex(energy, eta)


def rounding(z, roundoff=EPSILON):
    """An inversion is off by about roundoff/η², and a delocalisation bound has the factor 2Nη."""
    return 100 * roundoff / min(z.imag, 1) ** 2


def stored(file, name, index):
    if name == "stieltjes":
        return complex(file["complex_law/stieltjes_real"][index], file["complex_law/stieltjes_imag"][index])
    return file[f"complex_law/{name}"][index]


def check_extremes(file, coupling):
    ends = [file[f"spectrum/{end}_eigenvalue"][0] for end in ("lowest", "highest")]
    error = file["spectrum/extreme_error"][0]
    assert error < 1e-3
    close(ends, np.linalg.eigvalsh(coupling)[[0, -1]], error + 1e-12, f"{file.filename}: the extremes")


def check_stored(name, case, roundoff=EPSILON, spike=0, x=None, absent=()):
    """`case` names the law as local_law.json does; None is the matrix's own law."""
    with h5py.File(name) as file:
        coupling = file["matrix/coupling"][0]
        check_extremes(file, coupling)
        for index, z in points(file):
            law = reference.own_law(z, coupling) if case is None else reference.law_of(z, len(coupling), case)
            for key, value in reference.measure(z, coupling, law, spike, x).items():
                if key in absent:
                    assert np.isnan(stored(file, key, index)), key
                    continue
                tolerance = rounding(z, roundoff) * (2 * len(coupling) * z.imag if key == "delocalization" else 1)
                # An own law's distance rests on the extreme eigenvalues.
                slack = 1e-3 if case is None and key == "entrywise_ratio" else 0
                close(stored(file, key, index), value, tolerance + slack, f"{name}: {key} at {z}")
            if "entrywise_deviation" not in absent:
                assert 0 < stored(file, "ward_residual", index) < rounding(z, roundoff)


def check_probed(name, case, columns, tolerance, spike=0):
    """A residual below the tolerance leaves an error below tolerance/η. x is flat."""
    with h5py.File(name) as file:
        coupling = file["matrix/coupling"][0]
        n, sites = len(coupling), (2 * np.arange(columns) + 1) * len(coupling) // (2 * columns)
        check_extremes(file, coupling)
        for index, z in points(file):
            resolvent = np.linalg.inv(z * np.eye(n) - coupling)
            law = reference.own_law(z, coupling - spike / n) if case is None else reference.law_of(z, n, case)
            diagonal = np.repeat(law.diagonal, np.round(n * law.shares).astype(int))
            error = (
                resolvent - np.diag(diagonal) - np.outer(diagonal, diagonal) * spike / n / (1 - spike * law.stieltjes)
            )
            wanted = {
                "entrywise_deviation": abs(error[sites]).max(),
                "diagonal_deviation": abs(error[sites, sites]).max(),
                "isotropic_deviation": abs(error.sum()) / n,
            }
            for key, value in wanted.items():
                close(stored(file, key, index), value, tolerance / z.imag + rounding(z), f"{name}: {key} at {z}")
            assert np.isnan(stored(file, "averaged_deviation", index))
            if case is None:
                close(stored(file, "stieltjes", index), np.trace(resolvent) / n, rounding(z), f"{name}: the trace")


def check_histogram(got, entries):
    """Rounding can move an entry into the next bin."""
    counts = np.histogram(entries, EDGES)[0]
    close(got * 0.2 * len(entries), counts, 1.001, "the histogram")


def check_spectrum(name):
    with h5py.File(name) as file:
        eigenvalues, vectors = np.linalg.eigh(file["matrix/coupling"][0])
        gaps, n = np.diff(eigenvalues), len(eigenvalues)
        ratios, error = np.minimum(gaps[1:] / gaps[:-1], gaps[:-1] / gaps[1:]), n * EPSILON
        close(file["spectrum/eigenvalues"][0], eigenvalues, error, "the eigenvalues")
        # An eigenvector is off by the eigenvalues' error over their gap.
        participation = 1 / (n * (vectors**4).sum(axis=0))
        close(file["spectrum/participation_ratios"][0], participation, error / gaps.min(), "the participation")
        close(file["spectrum/gap_ratios"][0, 1:-1], ratios, error / gaps.min(), "the gap ratios")
        close(file["spectrum/mean_gap_ratio"][0], ratios.mean(), error / gaps.min(), "their mean")
        assert np.isnan(file["spectrum/gap_ratios"][0, [0, -1]]).all()
