"""Sweeps from Python, against the single runs of their points."""

import os
import runpy
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import semiamp

pytestmark = pytest.mark.filterwarnings("ignore::semiamp.SemiampWarning")


def test_each_point_stands_at_its_settings():
    axes = {"n": [128, 64], "ensemble": ["sine", "haar"], "beta": np.array([0.6, 0.2, 0.4]), "no_signs": [True, False]}
    grid = semiamp.sweep(semiamp.tap, axes, theta=1, samples=2, ranks=2)
    assert os.listdir() == [] and grid["average/step"].dims == ("beta", "ensemble", "no_signs", "n", "t")
    assert all(list(grid[name].values) == list(values) for name, values in axes.items())
    for place in [
        {"n": 64, "ensemble": "sine", "beta": 0.2, "no_signs": True},
        {"n": 128, "ensemble": "haar", "beta": 0.4, "no_signs": False},
    ]:
        alone = semiamp.tap(**place, theta=1, samples=2)
        # The ranks only change the order of some sums.
        xr.testing.assert_allclose(grid["average/q"].sel(place, drop=True), alone["average/q"], rtol=1e-12)


def test_a_study_a_folder_and_a_range():
    Path("study.toml").write_text(
        'command = "overlap"\nmodel = "linear"\nprior = "gaussian"\ntheory-only = true\nnoise = 5\n'
        "[sweep]\nalpha = { from = 0.5, to = 2, factor = 2 }"
    )
    grid = semiamp.sweep("study.toml", over={"noise": [1, 2]}, output="grid")
    xr.testing.assert_equal(semiamp.open("grid"), grid)
    alpha, noise, error = grid["alpha"], grid["noise"], grid["theory/mmse"]
    assert list(alpha) == [0.5, 1, 2] and abs(error * (1 + alpha / (noise + error)) - 1).max(skipna=False) < 1e-8


def test_arrays_may_be_an_axis_and_their_points_are_reused(coupling):
    job = {"beta": 0.5, "theta": 0.5, "onsager": "adaptive"}
    grid = semiamp.sweep("tap", {"matrix": [coupling, -coupling / 2]}, output="grid", **job)
    assert grid["average/q"][1] == semiamp.tap(matrix=-coupling / 2, **job)["average/q"]
    written = {path: path.stat().st_mtime_ns for path in Path("grid").glob("tap-*.h5")}
    semiamp.sweep("tap", {"matrix": [coupling, -coupling / 2]}, output="grid", **job)
    assert len(written) == 2 and written == {path: path.stat().st_mtime_ns for path in Path("grid").glob("tap-*.h5")}
    with pytest.raises(semiamp.InputError, match="matrix"):
        semiamp.sweep("tap", {"matrix": [-coupling, coupling]}, output="grid", **job)


def test_an_axis_may_have_the_name_of_a_dataset_or_of_its_axis():
    grid = semiamp.sweep(semiamp.local_law, {"energy": [0, 1], "n": [32, 64]}, ensemble="sk", eta=[0.5, 1])
    assert grid["average/density"].dims == ("energy", "n", "energy_", "eta") and (grid["theory/n_"] == grid["n"]).all()


def test_some_failed_points_warn_and_all_of_them_raise():
    job = {"ensemble": "sk", "n": 64, "beta": 0.5, "theta": 1, "tolerance": 1e-9}
    with pytest.warns(semiamp.SemiampWarning, match="point 0 failed"):
        assert list(semiamp.sweep("tap", {"iterations": [2, 100]}, **job)["points/status"]) == ["failed", "complete"]
    with pytest.raises(semiamp.SampleError, match="point 1 failed"):
        semiamp.sweep("tap", {"iterations": [2, 3]}, **job)


@pytest.mark.parametrize(
    ("study", "over", "settings", "message"),
    [
        ("tap", {"betas": [1]}, {}, "`betas`; did you mean `beta`"),
        ("tap", {"beta": [1]}, {"thta": 1}, "`thta`; did you mean `theta`"),
        ("tap", {"beta": 1}, {}, "the axis `beta`"),
        ("tap", {"beta": ["x"]}, {}, "`beta` must be a number"),
        ("tap", [1, 2], {}, "`over` must be a dict"),
        (print, {}, {}, "`study` must be a job"),
    ],
)
def test_a_wrong_argument_is_named(study, over, settings, message):
    with pytest.raises(TypeError, match=message):
        semiamp.sweep(study, over, **settings)


def test_the_example_draws_figure_1_in_under_25_lines(monkeypatch):
    source = (Path(__file__).parents[2] / "examples/figure1.py").read_text()
    Path("small.py").write_text(source.replace("n=32768", "n=4096").replace("samples=20", "samples=4"))
    monkeypatch.setenv("MPLBACKEND", "agg")
    names = runpy.run_path("small.py")
    assert source.count("\n") < 25 and len(names["left"].lines) == 12 and Path("figure1.png").exists()
    assert (names["grid"]["points/verdict"] != "fails").all()
