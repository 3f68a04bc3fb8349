"""Posteriors of a saved instance, straight from their definitions.

Usage: direct.py CASE FILE. It prints ln Z, then ⟨Q⟩ and ⟨‖Q‖²⟩ of the studied block.
"""

import itertools
import sys

import h5py
import numpy as np
from scipy.linalg import sqrtm
from scipy.special import log_ndtr, logsumexp

SNR, NOISE, DENSITY = 2.0, 0.5, 0.4


def signs(rows, rank):
    return np.array(list(itertools.product([-1.0, 1.0], repeat=rows * rank))).reshape(-1, rows, rank)


def every_pair(first, second):
    return np.repeat(first, len(second), axis=0), np.tile(second, (len(first), 1, 1))


def fit(y, u):
    return (y * u - u * u / 2).reshape(len(u), -1).sum(1)


def side(data, x, suffix=""):
    return fit(data["side_observations" + suffix], x @ sqrtm(data["lambda" + suffix]))


def spike(data, x, order=2):
    n = x.shape[1]
    tuples = np.array(list(itertools.combinations_with_replacement(range(n), order)))
    return fit(data["observations"], np.sqrt(SNR * n ** (1 - order)) * x[:, tuples].prod(2).sum(-1))


def probit(y, z, snr):
    return log_ndtr(y * z * np.sqrt(snr / NOISE)).sum((1, 2))


def quartic(data):
    x = signs(*data["signal"].shape)
    return spike(data, x, 4) + side(data, x) - np.log(len(x)), x, data["signal"]


def asymmetric(data):
    first, second = signs(*data["signal"].shape), signs(*data["signal_factor2"].shape)
    u, v = every_pair(first, second)
    mean = np.sqrt(SNR / u.shape[1]) * u @ v.swapaxes(1, 2)
    weights = fit(data["observations"], mean) + side(data, u) + side(data, v, "_factor2")
    return weights - np.log(len(u)), v, data["signal_factor2"]


def multilayer(data):
    inputs = signs(*data["signal"].shape)
    x, hidden = every_pair(inputs, signs(*data["signal_layer1"].shape))
    weights = probit(hidden, data["design"] @ x, SNR) + probit(
        data["observations"], data["design_layer2"] @ hidden, SNR
    )
    return weights + side(data, hidden) - np.log(len(inputs)), hidden, data["signal_layer1"]


def generative(data, layer):
    hidden = layer(data["design"] @ signs(*data["signal"].shape))
    return spike(data, hidden) + side(data, hidden) - np.log(len(hidden)), hidden, data["signal_layer1"]


def overlap_moments(log_weights, states, signal):
    weights = np.exp(log_weights - logsumexp(log_weights))
    overlaps = signal.T @ states / len(signal)
    return [logsumexp(log_weights), *np.tensordot(weights, overlaps, 1).ravel(), weights @ (overlaps**2).sum((1, 2))]


def gauss_bernoulli(data):
    """Linear observations with K = 1: a Gaussian integral for each support."""
    signal, design, strength = data["signal"][:, 0], data["design"], data["lambda"].item()
    n = len(signal)
    precision = SNR / NOISE * design.T @ design + (1 + strength) * np.eye(n)
    field = (np.sqrt(SNR) / NOISE * design.T @ data["observations"] + np.sqrt(strength) * data["side_observations"])[
        :, 0
    ]
    rows = []
    for support in map(np.array, itertools.product([False, True], repeat=n)):
        covariance = np.linalg.inv(precision[np.ix_(support, support)])
        mean, probe = covariance @ field[support], signal[support] / n
        prior = np.log(np.where(support, DENSITY, 1 - DENSITY)).sum()
        weight = prior + (np.linalg.slogdet(covariance)[1] + mean @ field[support]) / 2
        rows.append((weight, probe @ mean, (probe @ mean) ** 2 + probe @ covariance @ probe))
    log_weights, *moments = np.array(rows).T
    return [logsumexp(log_weights), *(moments @ np.exp(log_weights - logsumexp(log_weights)))]


CASES = {
    "quartic": lambda data: overlap_moments(*quartic(data)),
    "asymmetric": lambda data: overlap_moments(*asymmetric(data)),
    "multilayer": lambda data: overlap_moments(*multilayer(data)),
    "sign-layer": lambda data: overlap_moments(*generative(data, np.sign)),
    "linear-layer": lambda data: overlap_moments(*generative(data, np.positive)),
    "gauss-bernoulli": gauss_bernoulli,
}

if __name__ == "__main__":
    with h5py.File(sys.argv[2]) as file:
        print(*CASES[sys.argv[1]]({name: dataset[0] for name, dataset in file["instance"].items()}))
