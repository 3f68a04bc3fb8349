"""Which prediction stands beside a measurement, in a report, in a sweep's table and in a figure."""

import io
import json
from pathlib import Path
from xml.etree import ElementTree

import h5py
import numpy as np
import pandas as pd
import pytest
import tomli_w
from numpy.testing import assert_allclose

HARD_PHASE = {"command": "overlap", "model": "linear", "method": "amp", "n": 400, "noise": 0.02}


@pytest.fixture
def sweep(program):
    """Runs a study into `grid`, and returns its short table and its whole one."""

    def run(axes, **settings):
        Path("study.toml").write_text(tomli_w.dumps({**settings, "sweep": axes}))
        program("sweep study.toml -o grid")
        return pd.read_csv(io.StringIO(program("show grid --csv"))), pd.read_csv("grid/summary.csv")

    return run


@pytest.fixture
def drawn(program):
    """The rows of a figure's data."""

    def draw(words):
        program(f"plot {words} -o figure.svg --data figure.csv")
        return pd.read_csv("figure.csv")

    return draw


def held_to(data):
    return data[data["series"].str.endswith("measured")]["predicted"].to_numpy()


def close(found, expected):
    """A path that has come to rest is within 10⁻⁸ of its fixed point."""
    assert_allclose(found, expected, rtol=0, atol=1e-8, equal_nan=False)


def test_in_a_hard_phase_message_passing_is_held_to_the_branch_of_its_start(sweep, drawn, program):
    short, whole = sweep({"start": ["prior", "informed"]}, **HARD_PHASE, alpha=0.45)
    branches = [whole["theory/uninformed_mmse"][0], whole["theory/informed_mmse"][0]]
    assert branches[0] > 0.4 > 1e-4 > branches[1] and short["mmse"][0] > 0.2 and 0 <= short["mmse"][1] < 0.02
    close(short["mmse_predicted"], branches)
    close(held_to(drawn("grid --y mmse")), branches)
    close(held_to(drawn("grid --y overlap")), 1 - np.array(branches))
    # Only the optimal branch has this one.
    of_subset = held_to(drawn("grid --y subset_mmse"))
    assert np.isnan(of_subset[0])
    close(of_subset[1], branches[1])
    for file, branch in zip(whole["file"], branches, strict=True):
        rows = {row["label"]: row for row in json.loads(program(f"show grid/{file} --json"))["rows"]}
        close(rows["MMSE"]["predicted"], branch)


def test_a_start_that_stays_symmetric_is_held_to_that(sweep):
    spiked = {"command": "overlap", "model": "spiked", "method": "amp", "n": 400, "snr": 3}
    short, whole = sweep({"start": ["prior", "informed"]}, **spiked)
    assert short["matrix_mmse"][0] > 0.99 and whole["theory/matrix_mmse"][0] < 0.4
    close(short["matrix_mmse_predicted"], [1, whole["theory/matrix_mmse"][1]])


def test_paths_of_different_lengths_and_ranks_end_where_their_own_files_say(sweep):
    spiked = {"command": "overlap", "model": "spiked", "method": "amp", "n": 100, "snr": 3, "side": 1.0}
    short, whole = sweep({"iterations": [1, 3], "rank": [1, 2]}, **spiked)
    traces = [np.trace(h5py.File(f"grid/{file}")["theory/overlap_by_step"][-1]) for file in whole["file"]]
    close(short["mmse_predicted"], whole["rank"] - traces)
    # The comparison above tells each of them from the fixed point.
    assert (abs(short["mmse_predicted"] - whole["theory/mmse"]) > 2e-8).all()


def test_a_path_that_is_too_long_for_the_summary_ends_on_its_branch(sweep):
    spiked = {"command": "overlap", "model": "spiked", "method": "amp", "n": 100, "side": 1.0, "start": "prior"}
    short, whole = sweep({"snr": [2, 3]}, **spiked, iterations=5000)
    close(short["mmse_predicted"], whole["theory/uninformed_mmse"])


def test_an_estimate_that_drifts_to_a_symmetric_copy_refutes_nothing(program):
    report = program("overlap --model spiked --snr 1.2 -n 300 --samples 200 --method amp --start informed")
    assert "Verdict: open; nothing contradicts" in report


def test_a_posterior_that_mixes_symmetric_copies_has_no_prediction_for_its_mmse(sweep):
    short, whole = sweep({"side": [0.0, 4.0]}, command="overlap", model="spiked", method="exact", n=12, snr=4)
    assert np.isnan(short["mmse_predicted"][0]) and short["mmse"][0] > 0.99
    close(short["mmse_predicted"][1], whole["theory/mmse"][1])
    close(short["matrix_mmse_predicted"], whole["theory/matrix_mmse"])


def test_the_true_overlap_is_not_held_to_that_of_one_state(sweep, drawn):
    model = {"command": "tap", "ensemble": "sk", "n": 10, "beta": 1.5, "truth": "exact", "onsager": "self-consistent"}
    _, whole = sweep({"theta": [0.0, 1.0]}, **model, correlations=True)
    fieldless, in_a_field = held_to(drawn("grid --y truth_q"))
    assert np.isnan(fieldless) and whole["theory/q"][0] > 0.3
    close(in_a_field, whole["theory/q"][1])
    assert np.isnan(held_to(drawn("grid --y susceptibility"))[1])
    close(held_to(drawn("grid --y full_susceptibility"))[1], whole["theory/susceptibility"][1])
    assert drawn("grid --y truth_q_squared,truth_q_fourth")["panel"].nunique() == 2


def test_the_last_step_is_held_to_the_prediction_for_that_step(sweep):
    model = {"command": "tap", "ensemble": "sk", "n": 200, "theta": 0.5, "tolerance": 1e-4, "iterations": 60}
    _, whole = sweep({"beta": [0.3, 0.5]}, **model)
    for _, point in whole.iterrows():
        file = h5py.File(f"grid/{point['file']}")
        last = np.flatnonzero(np.isfinite(file["average/step"]))[-1]
        assert last < 20
        assert_allclose(point["theory/step_last"], file["theory/step"][last], rtol=1e-12, equal_nan=False)


def test_rounding_errors_give_no_residuals(program, drawn):
    program("tap --ensemble sk -n 200 --beta 0.5 --theta 0.5 --iterations 40 --samples 4 -o run.h5")
    data = drawn("run.h5 --kind steps --residuals")
    residuals = data[data["panel"] == data["panel"].unique()[1]]
    assert 10 < residuals["x"].max() < 25


@pytest.mark.parametrize(("damping", "is_held"), [(0, True), (0.6, False)])
def test_a_damped_path_is_not_held_to_state_evolution(damping, is_held, program, drawn):
    program(f"overlap --model linear --method amp -n 200 --alpha 2 --samples 2 --damping {damping} -o run.h5")
    assert set(np.isfinite(held_to(drawn("run.h5 --kind state-evolution")))) == {is_held}


@pytest.mark.parametrize(
    ("flags", "cause"),
    [("--model linear --alpha 0.4 --noise 0", "a small --noise"), ("--snr 3 --student-snr 1", "--student-snr")],
)
def test_a_potential_that_does_not_exist_is_not_drawn(flags, cause, program):
    program(f"overlap --theory-only {flags} -o run.h5")
    assert cause in program("plot run.h5 --kind potential -o figure.svg", code=2)


def test_a_sweep_stands_for_its_present_points_in_a_figure_of_single_runs(sweep, drawn):
    model = {"command": "overlap", "model": "spiked", "theory-only": True}
    sweep({"snr": [9.0]}, **model)
    _, whole = sweep({"snr": [2.0, 3.0, 4.0]}, **model)
    data = drawn("grid --kind branches")
    optimal = data[data["series"] == "optimal"]
    assert list(optimal["x"]) == [2, 3, 4]
    close(optimal["y"], whole["theory/mmse"])


@pytest.mark.parametrize(("other_axis", "pens"), [({"n": [32, 48]}, 1), ({"theta": [0.5, 1.0]}, 2)])
def test_curves_that_share_their_prediction_share_its_line(other_axis, pens, sweep, drawn):
    fixed = {key: value for key, value in {"n": 32, "theta": 1.0}.items() if key not in other_axis}
    sweep({"beta": [0.1, 0.2, 0.3]} | other_axis, command="tap", ensemble="haar", **fixed)
    drawn("grid --kind curves --x beta --y q")
    lines = [
        own for own in ElementTree.parse("figure.svg").iterfind(".//{*}polyline") if own.get("points").count(",") == 3
    ]
    assert len({(own.get("stroke"), own.get("stroke-width")) for own in lines}) == pens
