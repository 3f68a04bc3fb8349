"""`semiamp fit` on public and on planted tables."""

import subprocess
import warnings

import h5py
import numpy as np
from scipy import linalg, optimize, special, stats
from sklearn import datasets, linear_model, metrics, model_selection, pipeline, preprocessing

RNG = np.random.default_rng(0)


def fit(program, design, y, new_rows, flags=""):
    for name, array in {"x": design, "y": y, "new": new_rows}.items():
        np.save(name, array)
    files = "--design x.npy --observations y.npy --predict new.npy -o fit.h5 --force"
    subprocess.run([program, "fit", *f"{files} {flags}".split()], check=True, stdout=subprocess.DEVNULL)
    with h5py.File("fit.h5") as file:
        assert file["posterior/converged"][0] == 1
        groups = ["estimate", "prediction", "learned"]
        return {f"{group}/{name}": array[0] for group in groups for name, array in file[group].items()}


def two_classes(load, first, second):
    design, y = load(return_X_y=True)
    return design[np.isin(y, [first, second])], y[np.isin(y, [first, second])]


def check_public_tables(program):
    """One split of 119 wines moves an accuracy by 0.02, so the small table is split several times."""
    warnings.simplefilter("ignore", FutureWarning)
    for name, (design, y), repeats in [
        ("diabetes", datasets.load_diabetes(return_X_y=True, scaled=False), 1),
        ("breast cancer", datasets.load_breast_cancer(return_X_y=True), 1),
        ("wine", two_classes(datasets.load_wine, 1, 2), 4),
        ("digits", two_classes(datasets.load_digits, 3, 8), 1),
    ]:
        is_number, rows = name == "diabetes", []
        peer = linear_model.RidgeCV(np.logspace(-3, 3, 25)) if is_number else linear_model.LogisticRegressionCV()
        peer = pipeline.make_pipeline(preprocessing.StandardScaler(), peer)
        for train, test in model_selection.RepeatedKFold(n_splits=5, n_repeats=repeats, random_state=0).split(design):
            own = fit(program, design[train], y[train], design[test])["prediction/mean"]
            own = own if is_number else np.where(own > 0.5, y.max(), y.min())
            rows.append([y[test], own, peer.fit(design[train], y[train]).predict(design[test])])
        truth, *predictions = np.hstack(rows)
        own, other = ((metrics.r2_score if is_number else metrics.accuracy_score)(truth, p) for p in predictions)
        print(f"{name}: {own:.3f} against {other:.3f}")
        assert own > other - 0.02, name


def check_ridge(program):
    for rows, columns in [(60, 8), (25, 40)]:
        design = (RNG.standard_normal((rows + 3, columns)) + 5) * np.geomspace(1e-3, 1e3, columns)
        y = 1e4 + 50 * (design / design.std(axis=0)) @ RNG.standard_normal(columns) + 80 * RNG.standard_normal(rows + 3)
        design, y, new_rows = design[:rows], y[:rows], design[rows:]
        result = fit(program, design, y, new_rows, "--prior gaussian --tolerance 1e-11")
        noise, prior = result["learned/noise"], result["learned/snr"] / (columns * design.var(axis=0))
        # The intercept has a flat prior.
        whole, new_rows = (np.c_[table, np.ones(len(table))] for table in (design, new_rows))
        covariance = np.linalg.inv(whole.T @ whole / noise + np.diag(np.r_[1 / prior, 0]))
        mean, contrasts = covariance @ whole.T @ y / noise, linalg.null_space(np.ones((1, rows))).T
        of_contrasts = contrasts @ (design * prior @ design.T + noise * np.eye(rows)) @ contrasts.T
        for name, expected in {
            "estimate/mean": mean[:-1],
            "estimate/variance": np.diag(covariance)[:-1],
            "estimate/intercept": mean[-1],
            "estimate/intercept_variance": covariance[-1, -1],
            "estimate/log_evidence": stats.multivariate_normal(cov=of_contrasts).logpdf(contrasts @ y),
            "prediction/mean": new_rows @ mean,
            "prediction/variance": noise + np.diag(new_rows @ covariance @ new_rows.T),
        }.items():
            assert np.abs(result[name] / expected - 1).max() < 1e-6, name


def check_sparse_fit(program):
    """A sparse fit that is sure which columns matter is as uncertain as least squares on those alone."""
    for rows, columns in [(150, 20), (100, 150)]:
        design = RNG.standard_normal((rows + 1, columns)) + np.r_[10, np.zeros(columns - 1)]
        design[-1, 0] += 100
        design, far_row = design[:-1], design[-1:]
        result = fit(program, design, 3 + design[:, :2] @ [2, -2] + 0.5 * RNG.standard_normal(rows), far_row)
        assert result["estimate/inclusion"][:2].min() > 0.999
        known, noise = np.c_[design[:, :2], np.ones(rows)], result["learned/noise"]
        covariance, far = noise * np.linalg.inv(known.T @ known), np.r_[far_row[0, :2], 1]
        found = np.r_[result["estimate/intercept_variance"], result["prediction/variance"]]
        # Each column that may matter takes about one row's worth of the data, and the prior gives back as much.
        allowed = 3 * (1 + result["estimate/inclusion"][2:].sum()) / rows
        assert np.abs(found / [covariance[-1, -1], noise + far @ covariance @ far] - 1).max() < allowed < 0.2


def check_long_collinear_table(program):
    """Exact data leave open only the sum of the one-hot coefficients, which the intercept takes up."""
    groups = RNG.integers(0, 4, 300_000)
    design = np.eye(4)[groups]
    result = fit(program, design, 2.0 * groups, design[:1], "--prior gaussian")
    precisions = 4 * design.var(axis=0) / result["learned/snr"]
    assert abs(result["estimate/intercept_variance"] * precisions.sum() - 1) < 1e-6


def check_precise_data(program):
    design = RNG.standard_normal((200, 5))
    for size in [1e-2, 1e-4]:
        y = design @ np.arange(1, 6) / 5 + size * RNG.standard_normal(200)
        unbiased = np.linalg.lstsq(np.c_[design, np.ones(200)], y)[1][0] / (200 - 6)
        # The priors weigh as much as an observation or two.
        assert abs(fit(program, design, y, design)["learned/noise"] / unbiased - 1) < 2 / 200, size


def check_uncertainty_of_classes(program):
    """Against importance sampling from a t distribution around the posterior's peak, at the learned prior."""
    for design, truth in [(RNG.standard_normal((200, 4)), [2, -1, 0.5, 0]), (RNG.lognormal(0, 1.5, (300, 2)), [1, -1])]:
        y = np.sign(design @ truth - 1 + RNG.standard_normal(len(design)))
        result, rows = fit(program, design, y, design, "--prior gaussian"), y[:, None] * np.c_[design, np.ones(len(y))]
        prior = stats.norm(scale=np.sqrt(result["learned/snr"] / len(truth)) / design.std(axis=0))

        def ln_density(x, rows=rows, prior=prior):
            return special.log_ndtr(x @ rows.T).sum(axis=-1) + prior.logpdf(x[..., :-1]).sum(axis=-1)

        peak = optimize.minimize(lambda x, ln_density=ln_density: -ln_density(x), np.zeros(len(truth) + 1))
        proposal = stats.multivariate_t(peak.x, 1.5 * peak.hess_inv, df=6, seed=1)
        draws = proposal.rvs(20000)
        ln_weights = ln_density(draws) - proposal.logpdf(draws)
        weights = special.softmax(ln_weights)
        mean, allowed = weights @ draws, 5 * np.sqrt(weights @ weights)
        deviation = np.sqrt(weights @ (draws - mean) ** 2)
        found = np.sqrt(np.r_[result["estimate/variance"], result["estimate/intercept_variance"]])
        assert np.abs(found / deviation - 1).max() < allowed < 0.1
        assert np.abs((np.r_[result["estimate/mean"], result["estimate/intercept"]] - mean) / deviation).max() < allowed
        evidence = special.logsumexp(ln_weights) - np.log(len(draws)) + 0.5 * np.log(len(y))
        assert abs(result["estimate/log_evidence"] - evidence) < allowed


def check_channels(program):
    design, truth = RNG.standard_normal((1500, 12)) + 1, np.r_[0.5, -0.6, 0.4, np.zeros(9)]
    v, noise = design @ truth - 0.5, RNG.standard_normal(1500)
    for flags, y in {
        "": (v + noise > 0) * 1.0,
        "--channel logistic": RNG.binomial(1, special.expit(v)),
        "--channel poisson": RNG.poisson(np.exp(v)),
        "--channel relu": np.maximum(v + 0.5 * noise, 0),
        "--channel tanh(x) --output-noise 0.09": np.tanh(v) + 0.3 * noise,
    }.items():
        result = fit(program, design, y, design, flags)
        errors = np.r_[result["estimate/mean"] - truth, result["estimate/intercept"] + 0.5]
        deviations = np.sqrt(np.r_[result["estimate/variance"], result["estimate/intercept_variance"]])
        assert np.all(np.abs(errors) < 4 * deviations) and deviations.max() < 0.2, flags
        assert result["estimate/inclusion"][:3].min() > 0.99 > result["estimate/inclusion"][3:].max(), flags
        squares = (y - result["prediction/mean"]) ** 2 / result["prediction/variance"]
        assert abs(squares.mean() - 1) < 5 * squares.std() / np.sqrt(len(y)), flags


def check_degenerate_tables(program):
    for rows, columns in [(200, 6), (80, 300)]:
        design = RNG.standard_normal((rows + 300, columns))
        design = np.c_[design, np.full(rows + 300, 0.1), design[:, 0], design[:, 1] - design[:, 2]]
        v = 2 * design[:, 0] - design[:, 3] + 0.2 * RNG.standard_normal(rows + 300)
        result = fit(program, design[:rows], v[:rows], design[rows:])
        assert metrics.r2_score(v[rows:], result["prediction/mean"]) > 0.98
        assert result["estimate/mean"][-3] == 0 and abs(result["estimate/mean"][[0, -2]].sum() - 2) < 0.2
        result = fit(program, design[:rows], v[:rows] > 0, design[rows:])
        assert np.mean((result["prediction/mean"] > 0.5) == (v[rows:] > 0)) > 0.85
