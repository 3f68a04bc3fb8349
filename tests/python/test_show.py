"""`show` as JSON, CSV and a list, against the file itself; and the shell's completions."""

import io
import json
import os
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

TAP = "tap --ensemble sk -n 64 --beta 0.5 --theta 1"


def table(text):
    return pd.read_csv(io.StringIO(text))


def strict_json(text):
    return json.loads(text, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))


def test_a_job_in_every_form(program):
    report = program(f"{TAP} --samples 3 --first-sample 5 -o run.h5")
    shown, rows = strict_json(program("show run.h5 --json")), table(program("show run.h5 --csv"))
    listed = {line.split()[0]: line for line in program("show run.h5 --list").splitlines()}
    with h5py.File("run.h5") as file:
        expected = {
            "measured": file["average/q"][()],
            "stderr": file["average/q_stderr"][()],
            "predicted": file["theory/q"][()],
        }
        assert shown["rows"][0] == {"label": "overlap q", "samples": 3, **expected}
        assert shown["numbers"]["theory/step"] == [None, *file["theory/step"][1:]]
        assert_array_equal(shown["numbers"]["average/covariance"], file["average/covariance"])
        assert list(rows["sample"]) == [5, 6, 7] and list(rows["statistics/q"]) == list(file["statistics/q"])
        assert list(rows["statistics/step_last"]) == list(file["statistics/step"][:, -1])
        paths = []
        file.visititems(lambda path, member: paths.append(f"/{path}") if isinstance(member, h5py.Dataset) else None)
        assert sorted(listed) == sorted(paths) and listed["/theory/q"].endswith(file["theory/q"].attrs["description"])
    assert "[sample 3, t 11, site 64]" in listed["/iterates/z"]
    assert shown["verdict"]["sentence"] == report.splitlines()[-1] and shown["settings"]["beta"] == 0.5
    assert "cannot be used with" in program("show run.h5 --csv --json", code=2)


def test_failures_and_runs_without_samples(program):
    program(f"{TAP} --tolerance 1e-12 --iterations 2 -o failed.h5", code=3)
    shown = strict_json(program("show failed.h5 --json"))
    assert shown["status"] == "failed" and shown["rows"][0]["stderr"] is None
    assert shown["failures"] == [{"sample": 0, "cause": table(program("show failed.h5 --csv"))["samples/failure"][0]}]
    program(f"{TAP} --theory-only -o theory.h5")
    assert strict_json(program("show theory.h5 --json"))["verdict"] is None
    assert "no samples" in program("show theory.h5 --csv", code=2)


def test_a_file_of_the_first_release_has_its_rows(program):
    path = Path(__file__).parents[1] / "fixtures/format-1.h5"
    with h5py.File(path) as file:
        assert list(table(program(f"show {path} --csv"))["statistics/q"]) == list(file["statistics/q"])


def test_a_full_disk_is_an_error_for_a_table(program):
    program(f"{TAP} -o run.h5")
    for form in ["--csv", "--json", "--list"]:
        with open("/dev/full", "w") as full:
            assert subprocess.run([os.environ["SEMIAMP"], "show", "run.h5", form], stdout=full).returncode == 1


def test_a_sweep_has_a_short_table_of_all_its_points(program):
    formulas = ["-3*tanh(x)", "3*tanh(x+1)"]
    Path("study.toml").write_text(
        'command = "amp"\nensemble = "sine"\nn = 256\niterations = 2\n'
        f"[sweep]\nnonlinearity = {formulas}\nseed = {list(range(13))}"
    )
    assert "and 2 more" in program("sweep study.toml -o grid")
    short, whole = table(program("show grid --csv")), pd.read_csv("grid/summary.csv")
    assert len(short) == 26 and len(short.columns) < 12 and short["nonlinearity"][0] == "'-3*tanh(x)"
    assert np.isfinite(short["step_last"]).all()
    assert list(short["step_last"]) == list(whole["average/step_last"]) and list(short["seed"]) == list(whole["seed"])
    assert list(short["step_last_predicted"]) == list(whole["theory/step_last"])
    shown = strict_json(program("show grid --json"))
    assert shown["points"][14]["settings"] == {"nonlinearity": formulas[1], "seed": 1}
    assert shown["numbers"]["average/step_last"] == list(whole["average/step_last"])


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("loc", "local-law"),
        ("s", "sweep scaling show"),
        ("tap --ons", "--onsager"),
        ("local-law --ensemble ha", "hadamard haar"),
        ("show --j", "--json"),
    ],
)
def test_bash_completes_commands_flags_and_values(line, expected, program):
    words = ["semiamp", *line.split()]
    ask = f"COMP_WORDS=({' '.join(words)}); COMP_CWORD={len(words) - 1}\n"
    ask += f'_semiamp semiamp {words[-1]} {words[-2]}; echo "${{COMPREPLY[*]}}"'
    done = subprocess.run(["bash"], input=f"{program('completions bash')}\n{ask}", capture_output=True, text=True)
    assert done.stdout == expected + "\n"
