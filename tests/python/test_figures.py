"""The options of `plot`, and the numbers that its figures show."""

from pathlib import Path
from xml.etree import ElementTree

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

TAP = "tap -n 256 --theta 2 --samples 3 --iterations 4"


@pytest.fixture
def plot(program):
    """Draws a figure, and returns its texts and its data."""

    def draw(words):
        program(f"plot {words} -o figure.svg --data figure.csv")
        texts = ["".join(text.itertext()) for text in ElementTree.parse("figure.svg").iterfind(".//{*}text")]
        return texts, pd.read_csv("figure.csv")

    return draw


def close(found, expected, tolerance=1e-12):
    assert len(found) > 0
    assert_allclose(found, expected, rtol=tolerance, equal_nan=False)


def sweep(program, study):
    Path("study.toml").write_text(study.replace("; ", "\n"))
    program("sweep study.toml -o grid")
    return pd.read_csv("grid/summary.csv")


def test_residuals_and_data_are_the_files_numbers(program, plot):
    program(f"{TAP} --ensemble sk --beta 1 -o run.h5")
    texts, data = plot("run.h5 --kind steps,histogram --residuals")
    measured = data[data["series"] == "measured"].set_index("panel")
    with h5py.File("run.h5") as file:
        steps, theory = file["statistics/step"][:, 1:], file["theory/step"][1:]
    close(measured["y"]["Step size"], steps.mean(0))
    close(measured["y"]["Step size: residuals"], (steps.mean(0) - theory) / (steps.std(0, ddof=1) / 3**0.5), 1e-9)
    assert texts.count("(measured − theory)/σ") == 1 and data["series"].notna().all()
    assert "at least two --samples" in program("plot run.h5 --kind histogram --residuals -o figure.svg", code=2)


def test_scales_limits_labels_and_size(program, plot):
    program(f"{TAP} --ensemble sk --beta 1 -o run.h5")
    texts, _ = plot(
        "run.h5 --kind steps --y-scale linear --y-limits -1,7 --x-limits 2,3 "
        "--x-label '<t>' --y-label =y --size 500x200"
    )
    assert texts[2:11] == ["2", "3", "<t>", "0", "2", "4", "6", "=y", "measured"]
    assert (
        'width="500.00" height="200.00"' in Path("figure.svg").read_text()
        and ",'=y\n" in Path("figure.csv").read_text()
    )
    Path("own.csv").write_text("kept")
    for flags, message in [
        ("--y-limits 0,1 --kind steps", "--y-limits must be above 0"),
        ("--x-limits 2,1", "the lower one first"),
        ("--x-limits nan,1", "the lower one first"),
        ("--size 10x10", "from 120 to 4000"),
        ("--data run.h5", "must end in .csv"),
        ("--data own.csv", "--force replaces it"),
    ]:
        assert message in program(f"plot run.h5 {flags} -o figure.svg", code=2)
    assert Path("own.csv").read_text() == "kept"


def test_legends_sort_by_number_and_histograms_keep_apart(program, plot):
    for ensemble in ["sine", "haar"]:
        for beta in [10, 2]:
            program(f"{TAP} --ensemble {ensemble} --beta {beta} -o {ensemble}{beta}.h5")
    texts, data = plot("sine10.h5 haar10.h5 sine2.h5 haar2.h5 --kind steps,histogram")
    assert texts.index("β = 2") < texts.index("β = 10") < texts.index("sine") < texts.index("haar")
    outlines = {
        line.get("stroke") for line in ElementTree.parse("figure.svg").iterfind(".//{*}polyline[@stroke-width='1.2']")
    }
    assert len(outlines) == 4 and "haar, β = 10, measured" in set(data["series"])


def test_a_sweep_along_names_and_along_a_geometric_grid(program, plot):
    summary = sweep(
        program,
        'command = "tap"; n = 128; theta = 1; samples = 2; [sweep]; ensemble = ["sk", "haar"]; beta = [1.0, 0.1, 0.01]',
    )
    texts, data = plot("grid --x ensemble --y q,step_last")
    assert [text for text in texts if text.startswith("β")] == ["β = 0.01", "β = 0.1", "β = 1"]
    assert {"sk", "haar", "ensemble", "overlap q"} <= set(texts) and not any("_" in text for text in texts)
    drawn = data[(data["panel"] == "Overlap q") & (data["series"] == "β = 0.1, measured")]
    assert list(drawn["x"]) == ["sk", "haar"]
    close(drawn["y"], summary[summary["beta"] == 0.1]["average/q"])
    assert plot("grid --y q")[0][2:6] == ["0.01", "0.1", "1", "inverse temperature β"]
    assert len(plot("grid --kind map --y q")[1]["value"].dropna()) == 6
    assert "axis of the sweep: beta, ensemble" in program("plot grid --x n -o figure.svg", code=2)


def test_fluctuations_have_the_slopes_of_their_bounds(program, plot):
    sweep(
        program,
        'command = "overlap"; method = "exact"; samples = 4; side-exponent = 0.1; [sweep]; side = [0.5, 0]; n = [4, 8]',
    )
    files = " ".join(map(str, Path("grid").glob("overlap-*.h5")))
    of_q = [-(1 - 0.1) / 2, -(1 - 0.4) / 6]
    for words, slopes in [
        ("grid --y thermal,total", of_q),
        (f"{files} --kind fluctuations", [*of_q, 2 * of_q[0], 2 * of_q[1]]),
    ]:
        data = plot(words)[1]
        bounds = data[data["series"].str.endswith("slope of the upper bound")]
        close(np.log2(bounds["y"].values[1::2] / bounds["y"].values[::2]), slopes)


def test_the_potential_of_a_gaussian_spike_has_its_closed_form(program, plot):
    program("overlap --prior gaussian --rank 2 --snr 3 --theory-only -o theory.h5")
    data = plot("theory.h5")[1]
    curve = data[data["series"] == "potential"]
    q = curve["x"] / 2
    close(curve["y"], 2 * (3 * (1 - q) ** 2 / 4 + np.log1p(3 * q) / 2), 1e-9)
    close(data[data["series"] == "branches"]["x"], [2 * (1 - 1 / 3)], 1e-8)
    for flags, message in [
        ("--model asymmetric", "one number"),
        ("--model linear --design haar", "independent entries"),
    ]:
        program(f"overlap {flags} --theory-only --force -o other.h5")
        assert message in program("plot other.h5 --kind potential -o figure.svg", code=2)


@pytest.mark.parametrize(
    "model",
    [
        "--prior sparse --density 0.05 --snr 350",
        "--model linear --prior gauss-bernoulli --density 0.3 --alpha 0.47 --noise 1e-4",
    ],
)
def test_the_minima_of_the_potential_are_the_branches(model, program, plot):
    program(f"overlap {model} --theory-only -o theory.h5")
    curve = plot("theory.h5 --kind potential")[1].query("series == 'potential'")
    walls = np.r_[np.inf, curve["y"], np.inf]
    minima = curve[(walls[1:-1] < walls[:-2]) & (walls[1:-1] < walls[2:])]
    with h5py.File("theory.h5") as file:
        close(
            minima["y"], [file[f"theory/{start}_mutual_information"][()] for start in ["uninformed", "informed"]], 1e-8
        )


def test_a_fit_shows_its_coefficients_by_name(program, plot):
    random = np.random.default_rng(0)
    design = pd.DataFrame(random.normal(size=(50, 2)), columns=["age", "<dose>"])
    design.to_csv("x.csv", index=False)
    np.save("y.npy", design["age"] + random.normal(size=50))
    program("fit --design x.csv --observations y.npy -o fit.h5")
    texts, data = plot("fit.h5")
    assert list(data["x"]) == ["age", "<dose>"] and "<dose>" in texts
    with h5py.File("fit.h5") as file:
        close(data["stderr"] ** 2, file["estimate/variance"][0])
