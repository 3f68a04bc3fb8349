"""Writes coupling matrices, and what `tests/reference/ising.py` makes of them, under the names of a result file."""

import h5py
import ising
import numpy as np


def save_couplings(kind, n, seed=0):
    """Writes J.npy, and a field of both signs to h.npy."""
    rng = np.random.default_rng(seed)
    np.save("J.npy", ising.couplings(kind, n, rng))
    np.save("h.npy", 1 + rng.standard_normal(n))


def write(name, arrays):
    with h5py.File(name, "w") as file:
        for path, values in arrays.items():
            file[path] = values


def observables(solve, coupling, beta, b):
    """The derivatives of ln Z and of m come from differences of whole solutions, of the fourth order."""
    n, found = len(b), solve(beta * coupling, b)
    steps, weights = 2e-3 * np.array([-2, -1, 1, 2]), np.array([1, -8, 8, -1]) / (12 * 2e-3)
    energy = -weights @ [solve((beta + step) * coupling, b).log_partition for step in steps] / n
    return found, {
        "susceptibility": beta * found.covariance.sum() / n,
        "spin_glass_susceptibility": beta**2 * (found.covariance**2).sum() / n,
        "free_energy": -found.log_partition / n,
        "energy": energy,
        "entropy": (found.log_partition - b @ found.m) / n + beta * energy,
        "full_susceptibility": beta * weights @ [solve(beta * coupling, b + step).m.mean() for step in steps],
    }


def save_solutions(beta, theta, field):
    """Writes FORM.h5 for both forms, and FORM-slopes.h5 with what rests on differences."""
    for form, solve in [("self-consistent", ising.self_consistent), ("adaptive", ising.adaptive)]:
        found, values = observables(solve, np.load("J.npy"), beta, theta * field)
        slopes = {f"statistics/{name}": values.pop(name) for name in ("energy", "entropy", "full_susceptibility")}
        arrays = {"iterates/magnetization": found.m, "correlations/covariance": found.covariance}
        write(f"{form}.h5", arrays | {f"statistics/{name}": value for name, value in values.items()})
        write(f"{form}-slopes.h5", slopes)


def save_plain_sums(coupling, beta, b):
    """Writes truth.h5, from all states and all pairs of states."""
    n = len(b)
    spins = 1.0 - 2.0 * (np.arange(2**n)[:, None] >> np.arange(n) & 1)
    energies = -(spins @ coupling * spins).sum(1) / 2
    found = ising.exact(beta * coupling, b)
    log_p = -beta * energies + spins @ b - found.log_partition
    p, overlaps = np.exp(log_p), spins @ spins.T / n
    pairs = np.outer(p, p)
    square, fourth = (pairs * overlaps**2).sum(), (pairs * overlaps**4).sum()
    arrays = {
        "magnetization": found.m,
        "covariance": found.covariance,
        "susceptibility": beta * found.covariance.sum() / n,
        "spin_glass_susceptibility": beta**2 * (found.covariance**2).sum() / n,
        "energy": p @ energies / n,
        "entropy": -p @ log_p / n,
        "q_squared": square,
        "q_fourth": fourth,
        "binder": (3 - fourth / square**2) / 2,
        "overlap_distribution": np.bincount(np.rint((overlaps.ravel() + 1) * n / 2).astype(int), pairs.ravel()),
    }
    write("truth.h5", {f"truth/{name}": values for name, values in arrays.items()})
