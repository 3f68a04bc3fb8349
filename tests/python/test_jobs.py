"""The jobs as Python functions: what goes in, and what comes out."""

import inspect
import os
import re
import typing
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import python_jobs
import xarray as xr
from numpy.testing import assert_allclose
from scipy import sparse

import semiamp

ISING = {"beta": 0.5, "theta": 0.5, "onsager": "adaptive"}
SK = {"ensemble": "sk", "n": 64, "beta": 0.5, "theta": 1.0}
JOBS = [semiamp.tap, semiamp.amp, semiamp.local_law, semiamp.overlap, semiamp.fit]


def magnetization(**settings):
    return semiamp.tap(**ISING, **settings)["iterates/magnetization"][0]


def close(found, expected, tolerance=1e-9):
    """Ten times the solver's tolerance."""
    assert_allclose(found, expected, rtol=0, atol=tolerance, equal_nan=False)


def test_the_functions_are_in_step_with_the_settings():
    assert python_jobs.TARGET.read_text(encoding="utf-8") == python_jobs.source(), "run `make python-jobs`"


@pytest.mark.parametrize("job", JOBS)
def test_each_flag_of_the_help_is_a_typed_and_documented_keyword(job, program):
    flags = re.findall(r"^ +(?:-\w, )?--([\w-]+)", program(f"{job.__name__.replace('_', '-')} -h"), re.MULTILINE)
    keywords = {flag.replace("-", "_").replace("lambda", "lambda_") for flag in flags} - {"help"} | {"launcher"}
    assert set(inspect.signature(job).parameters) == keywords == set(typing.get_type_hints(job)) - {"return"}
    assert keywords <= {line.strip() for line in job.__doc__.splitlines()}


@pytest.mark.parametrize(
    ("job", "settings", "flags"),
    [
        (
            semiamp.tap,
            {**SK, "samples": 2, "first_sample": 3},
            "--ensemble sk -n 64 --beta .5 --theta 1 --samples 2 --first-sample 3",
        ),
        (
            semiamp.amp,
            {"ensemble": "sine", "n": 1e3, "nonlinearity": "-3*tanh(x)", "lambda_": np.float32(2)},
            "--ensemble sine -n 1000 --nonlinearity=-3*tanh(x) --lambda 2",
        ),
        (
            semiamp.local_law,
            {"ensemble": "sk", "n": 64, "energy": np.linspace(-1, 1, 3), "eta": 0.5},
            "--ensemble sk -n 64 --energy=-1,0,1 --eta 0.5",
        ),
        (
            semiamp.overlap,
            {"model": "asymmetric", "method": "exact", "n": 4, "alpha": [1, 2], "prior": ["rademacher", "sparse"]},
            "--model asymmetric --method exact -n 4 --alpha 1,2 --prior rademacher --prior sparse",
        ),
    ],
)
@pytest.mark.filterwarnings("ignore::semiamp.SemiampWarning")
def test_a_tree_is_that_which_xarray_reads_from_the_same_command(job, settings, flags, program):
    tree = job(**settings)
    assert os.listdir() == []
    assert tree.attrs["report"] == program(f"{job.__name__.replace('_', '-')} {flags} -o run.h5")
    with xr.open_datatree("run.h5", engine="h5netcdf") as expected:
        assert set(tree.groups) == set(expected.groups) and tree.attrs["config"] == expected.attrs["config"]
        for group in set(tree.children) - {"timing"}:
            xr.testing.assert_equal(tree[group].to_dataset(), expected[group].to_dataset())
        for name, array in tree["theory"].data_vars.items():
            assert array.attrs["description"] == expected["theory"][name].attrs["description"]


def test_an_array_in_any_form_solves_its_tap_equations(coupling):
    field = np.linspace(-1, 1, 40)
    result = semiamp.tap(matrix=coupling, field=field, **ISING)
    m, onsager = result["iterates/magnetization"][0].values, result["iterates/onsager"][0].values
    close(m, np.tanh(0.5 * coupling @ m + 0.5 * field - onsager * m))
    np.save("J.npy", coupling)
    first, second = np.nonzero(np.triu(coupling))
    edges = pd.DataFrame({"weight": coupling[first, second], "source": first, "target": second})
    forms = [sparse.coo_array(coupling), sparse.lil_matrix(coupling), pd.DataFrame(coupling).astype("Float64"), edges]
    for matrix in [*forms, np.asfortranarray(coupling), coupling.tolist(), xr.DataArray(coupling), Path("J.npy")]:
        close(magnetization(matrix=matrix, field=pd.Series(field)), m)
    close(magnetization(matrix="J.npy", field=field[:, None], ranks=2), m)
    assert os.listdir() == ["J.npy"]


def test_labels_come_through_and_must_agree(coupling):
    names = [f"spin {index}" for index in range(40)]
    table, field = pd.DataFrame(coupling, names, names), pd.Series(np.linspace(-1, 1, 40), names)
    close(magnetization(matrix=table, field=field).sel(site="spin 7"), magnetization(matrix=coupling, field=field)[7])
    for wrong, place in [
        ({"matrix": table[names[::-1]]}, "matrix.columns"),
        ({"matrix": table, "field": field[::-1]}, "field.index"),
    ]:
        with pytest.raises(semiamp.InputError, match=f"`{place}` has the labels of `matrix.index` in another order"):
            magnetization(**wrong)


def test_rows_that_pandas_would_pair_otherwise_are_refused():
    design = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["age", "dose"])
    with pytest.raises(semiamp.InputError, match="`observations.index` and `design.index` must have the same labels"):
        semiamp.fit(design=design[:20], observations=design["age"][10:])
    with pytest.raises(semiamp.InputError, match="in another order"):
        semiamp.sweep("fit", {"observations": [design["age"][::-1]]}, design=design)
    edges, field = pd.DataFrame({"source": [0, 1], "target": [1, 2]}), pd.Series([1.0, -1.0, 0.5])
    assert np.isfinite(magnetization(matrix=edges, field=field)).all()
    for wrong in (field.sort_values(), field.set_axis([1, 2, 3])):
        with pytest.raises(semiamp.InputError, match="`field.index` must count the sites"):
            magnetization(matrix=edges, field=wrong)
    design.loc[5, "dose"] = np.nan
    with pytest.raises(semiamp.InputError, match="`design` is not finite at row 5, column dose"):
        semiamp.fit(design=design, observations=design["age"])


def test_a_fit_of_pandas_tables_is_near_least_squares():
    random = np.random.default_rng(1)
    design = pd.DataFrame(random.normal(size=(400, 3)), columns=["age", "dose, mg", "#"])
    response = design @ [1.0, -2.0, 0.5] + 0.1 * random.normal(size=400)
    result = semiamp.fit(design=design, observations=response, predict=design.iloc[[9, 4]], prior="gaussian")
    least_squares = np.linalg.lstsq(np.c_[design, np.ones(400)], response, rcond=None)[0]
    # The prior shrinks a coefficient by far less than its standard deviation, 0.1/√400.
    close(result["estimate/mean"][0].sel(site=design.columns), least_squares[:3], 0.005)
    assert list(result["row"]) == [9, 4] and "dose, mg" in result.attrs["report"]
    from_sparse = semiamp.fit(design=sparse.csr_array(design.values), observations=response, prior="gaussian")
    close(from_sparse["estimate/mean"], result["estimate/mean"])
    with pytest.raises(semiamp.InputError, match="only one has 'Age'"):
        semiamp.fit(design=design, observations=response, predict=design.rename(columns={"age": "Age"}))


def test_a_prior_and_an_instance_may_be_arrays():
    prior = pd.DataFrame({"weight": [0.25, 0.5, 0.25], "atom": [-1, 0, 1]})
    model = {"n": 5, "method": "exact", "snr": 4}
    drawn = semiamp.overlap(**model, prior="sparse", density=0.5, save_instance=True)
    for given in [
        {"prior": prior, "instance": drawn},
        {"prior": [[-1, 1], [0, 2], [1, 1]], "instance": dict(drawn["instance"].data_vars)},
    ]:
        close(semiamp.overlap(**model, **given)["posterior/log_partition"], drawn["posterior/log_partition"])


def test_a_kept_result_opens_and_takes_more_samples(coupling, monkeypatch):
    job = {"matrix": coupling, "random_signs": True, "output": "run.h5", **ISING}
    first = semiamp.tap(**job)
    with pytest.raises(semiamp.InputError, match="run.h5 exists"):
        semiamp.tap(**job)
    more = semiamp.tap(**job, samples=2, resume=True)
    assert os.listdir() == ["run.h5"]
    xr.testing.assert_equal(more["iterates/magnetization"][:1], first["iterates/magnetization"])
    with pytest.raises(semiamp.InputError, match="matrix"):
        semiamp.tap(**job | {"matrix": 2 * coupling}, samples=3, resume=True)
    monkeypatch.setattr(semiamp._results, "LARGEST_EAGER", 50)
    lazy = semiamp.open("run.h5")["iterates/magnetization"]
    assert not lazy.variable._in_memory
    with h5py.File("run.h5") as file:
        close(lazy[1, [7, 2]], file["iterates/magnetization"][1][[7, 2]], 0)


@pytest.mark.filterwarnings("ignore::semiamp.SemiampWarning")
@pytest.mark.parametrize(
    "name", ["format-1.h5", "format-1-unfinished/run.h5", "format-1-unfinished/grid", "work-format-2/run.h5"]
)
def test_what_a_release_stored_opens(name):
    path = Path(__file__).parents[1] / "fixtures" / name
    with h5py.File(path / "summary.h5" if path.is_dir() else path) as file:
        assert_allclose(semiamp.open(path)["theory/q"].values.ravel(), np.ravel(file["theory/q"]), rtol=0)


def test_keywords_win_over_a_config():
    Path("job.toml").write_text(semiamp.tap(**SK).attrs["config"])
    assert semiamp.tap(config="job.toml", beta=0.25)["theory/q"] == semiamp.tap(**SK | {"beta": 0.25})["theory/q"]
    with pytest.raises(semiamp.InputError, match="settings of `tap`"):
        semiamp.amp(config="job.toml")


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"betta": 1}, TypeError, "betta"),
        ({"beta": "1"}, TypeError, "`beta` must be a number"),
        ({"beta": [1, 2]}, TypeError, "`beta` must be a number"),
        ({"n": True}, TypeError, "`n` must be a whole number"),
        ({"n": 2.5}, ValueError, "`n` must be a whole number"),
        ({"n": np.nan}, ValueError, "`n` must be a whole number"),
        ({"mirror": "no"}, TypeError, "`mirror` must be True or False"),
        ({"ensemble": "SK"}, ValueError, "`ensemble` must be one of sk, "),
        ({"matrix": np.ones((2, 3))}, ValueError, r"`matrix` must be a square matrix, not an array of shape \(2, 3\)"),
        ({"matrix": sparse.eye(2, 3)}, ValueError, "`matrix` must be a square matrix"),
        ({"matrix": [[1, 2], [3]]}, ValueError, "`matrix` has rows of different lengths"),
        ({"matrix": 1j * np.eye(2)}, TypeError, "`matrix` must be a file's name, or an array of real numbers"),
        ({"matrix": pd.DataFrame({"a": [1, 2], "b": ["x", "y"]})}, TypeError, "`matrix` .* its column 'b'"),
        ({"field": np.ones((2, 2))}, ValueError, "`field` must be a vector"),
        ({"field": 0.5}, ValueError, "`field` must be a vector, not one number"),
        ({"ranks": 0}, ValueError, "`ranks`"),
        ({"resume": True}, ValueError, "`resume` needs an `output`"),
        ({"launcher": "srun", "ranks": 2}, ValueError, "`launcher` must say where `ranks` goes"),
        ({"launcher": "no-such-launcher -n {ranks}", "ranks": 2}, semiamp.Error, "Install MPI"),
    ],
)
def test_a_wrong_argument_is_named_before_anything_runs(settings, error, message, monkeypatch):
    semiamp._settings.declarations()
    monkeypatch.setattr(semiamp._program, "run", None)
    with pytest.raises(error, match=message):
        semiamp.tap(**settings)


def test_a_missing_entry_is_refused(coupling):
    with pytest.raises(semiamp.InputError, match="field.*NaN"):
        magnetization(matrix=coupling, field=np.ma.masked_equal(np.arange(40), 3))


def test_the_report_names_a_column_that_has_quotes():
    random = np.random.default_rng(0)
    features = pd.DataFrame(random.normal(size=(60, 2)), columns=['width 2"', 'a "b" c'])
    report = semiamp.fit(design=features, observations=features.sum(axis=1) + random.normal(size=60)).attrs["report"]
    assert 'width 2" ' in report and 'a "b" c' in report
