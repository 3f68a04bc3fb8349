"""The local law at complex z in plain NumPy. It prints local_law.json, and shares no code with the solver."""

import json
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass
class Law:
    """G ≈ diag(Π), where `diagonal` has one entry for each class of sites."""

    diagonal: np.ndarray
    shares: np.ndarray
    variance: np.ndarray  # N·E|Gᵢⱼ|²
    square: np.ndarray  # N·E Gᵢⱼ²
    support: list[tuple[float, float]]

    @property
    def stieltjes(self) -> complex:
        return complex(self.shares @ self.diagonal)


def lower_root(*coefficients: complex) -> complex:
    return complex(min(np.roots(coefficients), key=lambda root: root.imag))


def uniform(z: complex, m: complex, derivative: complex, support: list[tuple[float, float]]) -> Law:
    """Ward's identity gives the variance, and G² = −G′ the square."""
    variance, square = -m.imag / z.imag - abs(m) ** 2, -derivative - m * m
    return Law(np.array([m]), np.ones(1), np.array([variance]), np.array([square]), support)


def semicircle(z: complex) -> Law:
    m = lower_root(1, -z, 1)
    return uniform(z, m, m / (2 * m - z), [(-2, 2)])


def marchenko_pastur(z: complex, phi: float) -> Law:
    """m solves z = 1/m + φ/(√φ − m)."""
    a = phi**0.5
    m = lower_root(z, phi - 1 - a * z, a)
    bulk = (a + 1 / a - 2, a + 1 / a + 2)
    return uniform(z, m, 1 / (phi / (a - m) ** 2 - 1 / m**2), [bulk, (0, 0)] if phi < 1 else [bulk])


def solve(update: Callable[[np.ndarray], np.ndarray], size: int) -> np.ndarray:
    value = np.full(size, -1j)
    while np.abs(update(value) - value).max() > 2e-15 * np.abs(value).max():
        value = (value + update(value)) / 2
    return value


def profile(z: complex, variances: np.ndarray, shares: np.ndarray) -> Law:
    m = solve(lambda m: 1 / (z - variances @ (shares * m)), len(shares))
    # The geometric series D·B·D + D·B·p·D·B·D + …
    variance, square = (
        np.linalg.inv(np.diag(1 / d) - variances * shares) @ variances * d for d in (abs(m) ** 2, m * m)
    )
    edge = 2 * (variances @ shares).max() ** 0.5
    return Law(m, shares, variance, square, [(-edge, edge)])


def band(z: complex, n: int, width: int) -> Law:
    m, apart = semicircle(z).stieltjes, np.abs(np.subtract.outer(range(n), range(n)))
    s = (np.minimum(apart, n - apart) <= width) / (2 * width + 1)
    variance, square = (n * d * d * np.linalg.solve(np.eye(n) - d * s, s[0]) for d in (abs(m) ** 2, m * m))
    return Law(np.array([m]), np.ones(1), variance, square, [(-2, 2)])


def population(z: complex, phi: float, sigma: np.ndarray, shares: np.ndarray) -> Law:
    a = phi**0.5
    tau = solve(lambda tau: phi / (a - np.sum(shares * sigma / (z - tau * sigma), keepdims=True)), 1)[0]
    diagonal = 1 / (z - tau * sigma)
    variance, square = (
        np.outer(sigma * d, sigma * d) / (phi / t - np.sum(shares * sigma**2 * d))
        for d, t in [(abs(diagonal) ** 2, abs(tau) ** 2), (diagonal**2, tau**2)]
    )
    return Law(diagonal, shares, variance, square, [(0, (2 + a + 1 / a) * sigma.max())])


def own_law(z: complex, coupling: np.ndarray) -> Law:
    eigenvalues = np.linalg.eigvalsh(coupling)
    values = 1 / (z - eigenvalues)
    return uniform(z, values.mean(), -(values**2).mean(), [(eigenvalues[0], eigenvalues[-1])])


def predict(z: complex, law: Law, n: int, columns: int) -> dict:
    distance, m = min(abs(z - np.clip(z.real, *interval)) for interval in law.support), law.stieltjes
    logarithm, spread = np.log(n * columns), (law.variance + abs(law.square)).max()
    mean_variance = law.shares @ (-law.diagonal.imag / z.imag - abs(law.diagonal) ** 2)
    return {
        "stieltjes": m,
        "density": -m.imag / np.pi,
        "entrywise_deviation": (spread * logarithm / n) ** 0.5 + logarithm / (2 * n * distance),
        "isotropic_deviation": (2 * mean_variance / n) ** 0.5,
    }


def measure(z: complex, coupling: np.ndarray, law: Law, spike: float = 0, x: np.ndarray | None = None) -> dict:
    """From a plain complex inverse."""
    n, m = len(coupling), law.stieltjes
    x = np.full(n, n**-0.5) if x is None else x
    resolvent = np.linalg.inv(z * np.eye(n) - coupling)
    diagonal = np.repeat(law.diagonal, np.round(n * law.shares).astype(int))
    error = resolvent - np.diag(diagonal) - np.outer(diagonal * x, diagonal * x) * spike / (1 - spike * m)
    return {
        "entrywise_deviation": abs(error).max(),
        "diagonal_deviation": abs(np.diag(error)).max(),
        "averaged_deviation": abs(np.trace(resolvent) / n - m),
        "isotropic_deviation": abs(x @ error @ x),
        "density": -np.trace(resolvent).imag / (np.pi * n),
        "delocalization": -2 * n * z.imag * np.diag(resolvent).imag.min(),
        "stieltjes": np.trace(resolvent) / n,
        "entrywise_ratio": abs(error).max() / predict(z, law, n, n)["entrywise_deviation"],
    }


def fixed_matrix(n: int) -> np.ndarray:
    sites = np.arange(1, n + 1)
    return (2 / n) ** 0.5 * np.cos(np.outer(sites, sites) * np.add.outer(sites, sites))


def law_of(z: complex, n: int, case: dict) -> Law:
    if "band" in case:
        return band(z, n, case["band"])
    if "profile" in case:
        return profile(z, np.array(case["profile"]), np.array(case["shares"]))
    if "population" in case:
        return population(z, case["phi"], np.array(case["population"]), np.array(case["shares"]))
    return marchenko_pastur(z, case["phi"]) if "phi" in case else semicircle(z)


def theory(z: complex, n: int = 1000, **case: object) -> dict:
    law = law_of(z, n, case)
    found = {"ensemble": "hopfield" if "phi" in case else "sk", **case, "energy": z.real, "eta": z.imag, "n": n}
    found |= predict(z, law, n, n)
    if "shares" in case:
        return found | {"diagonal": law.diagonal.tolist()}
    if "band" in case:
        return found
    zeta = semicircle(z - sum(law.support[0]) / 2).stieltjes
    mean, variance = zeta**3 / (1 - zeta**2) ** 2, 2 * abs(zeta**2 / (1 - zeta**2) / (1 - abs(zeta) ** 2)) ** 2
    return found | {
        "averaged_deviation": (variance + abs(mean) ** 2) ** 0.5 / n,
        "v": law.variance[0],
        "w": law.square[0],
    }


def measured(z: complex, n: int = 200) -> dict:
    found = measure(z, fixed_matrix(n), own_law(z, fixed_matrix(n)))
    del found["averaged_deviation"]
    return {"matrix": "sqrt(2/n) cos(i j (i + j)), i and j from 1", "energy": z.real, "eta": z.imag, "n": n} | found


def outlier(strength: float, r_transform: float, derivative: float) -> dict:
    """From R and R′ at 1/strength."""
    return {"spike": strength, "outlier": strength + r_transform, "outlier_overlap": 1 - derivative / strength**2}


def main() -> None:
    bulk, shares, m, gap = 0.5 + 0.01j, [0.25, 0.75], semicircle(0.5 + 0.3j).stieltjes, 0.5**0.5 - 1 / 3
    diluted = {"ensemble": "sk", "entries": "rademacher", "degree": 16, "energy": 0.5, "eta": 0.3}
    values = {
        "theory": [theory(z) for z in (bulk, 2 + 0.01j, -2.5 + 0.001j)]
        + [theory(z, phi=phi) for z, phi in [(1.5 + 0.01j, 2.0), (0.001j, 0.5), (0.001j, 1.0)]]
        + [theory(0.5 + 0.1j, band=50)]
        + [theory(z, profile=[[3.0, 0.4], [0.4, 0.2]], shares=shares) for z in (bulk, -1.5 + 0.001j)]
        + [theory(bulk, population=[3.0, 0.5], shares=shares, phi=phi) for phi in (2.0, 0.5)],
        "diluted": [diluted | {"diluted_stieltjes": m + m**5 / (16 * (1 - m * m))}],
        "spike": [
            {"ensemble": "sk"} | outlier(2.0, 0.5, 1.0),
            {"ensemble": "hopfield", "phi": 0.5} | outlier(3.0, 0.5 / gap, 0.5 / gap**2),
        ],
        "measured": [measured(z) for z in (0.5 + 0.1j, -1 + 0.005j)],
    }
    print(json.dumps(values, indent=1, default=lambda number: [number.real, number.imag]))


if __name__ == "__main__":
    main()
