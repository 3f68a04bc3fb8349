"""Records what the first release computes, for the tests in this folder.

Usage: record.py PROGRAM > first-release.json, where PROGRAM is built from commit 0434023.

The runs are tiny, take few steps and stay in stable phases, so that rounding errors do not grow. A Markov chain would
change only if an acceptance probability lay within rounding error of its random number.
"""

import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path

import h5py

INPUTS = {
    "dense.txt": "0.1 1 -0.5 0.2\n1 0 0.3 -0.7\n-0.5 0.3 -0.2 0.9\n0.2 -0.7 0.9 0.4\n",
    "edges.txt": "6 7\n1 2 1\n2 3 -1\n3 4 1\n4 5 0.5\n5 6 -1\n1 6 1\n2 5 2\n",
    "field.txt": "1 -0.5 2 0.25 -1 1.5 0.75 -2\n",
    "spectrum.txt": "-2 -0.5 0.25 1\n",
    "prior.csv": "1,0,1\n0,1,3\n-1,-1,1\n",
}

TAP = "tap --beta 0.4 --theta 1.5 --iterations 2"
AMP = "amp --iterations 2 -n 16 --nonlinearity"
LOCAL_LAW = "local-law --lambda 7 --samples 2"
ENSEMBLES = ["sk", "hopfield --phi 2", "sine", "cosine", "walsh", "hadamard", "haar"]
MODELS = [
    "spiked -n 4 --rank 2 --snr 2",
    "asymmetric -n 3 --alpha 1.4",
    "linear -n 5 --prior sparse --density 0.4",
    "probit -n 5 --alpha 2",
    "committee -n 3 --rank 2 --alpha 2",
    "multilayer -n 3 --alpha 2,1.4",
    "generative -n 5 --alpha 1.4 --channel sign",
]
METHODS = ["exact --draws 2", "mcmc --sweeps 40 --draws 2", "amp --iterations 3"]

# One that reads `saved.h5` comes after the one that has --save-instance.
RUNS = [
    *(f"{TAP} -n 16 --seed 3 --ensemble {ensemble}" for ensemble in ENSEMBLES),
    f"{TAP} -n 8 --ensemble sk --entries uniform --samples 3 --field random --save-matrix",
    f"{TAP} -n 8 --ensemble sk --entries laplace --field field.txt --solver bolthausen",
    f"{TAP} -n 16 --ensemble sk --entries rademacher --resolvent iterative --solve-tolerance 1e-13",
    f"{TAP} -n 16 --ensemble sk --precision single",
    f"{TAP} -n 16 --ensemble hadamard --spectrum semicircle --no-signs --save-iterates last",
    f"{TAP} -n 16 --ensemble haar --spectrum marchenko-pastur --phi 2 --solver anderson",
    f"{TAP} -n 8 --ensemble haar --spectrum spectrum.txt --truth exact",
    f"{TAP} -n 8 --ensemble hopfield --truth mcmc --sweeps 50",
    f"{TAP} -n 8 --ensemble sine --tolerance 1e-9",
    f"{TAP} --matrix dense.txt --normalize --random-signs",
    "tap --ensemble sk --theta 1 --at-line --theory-only --iterations 2",
    f"{AMP} 3*tanh(x+0.5*t) --ensemble sine --samples 2",
    f"{AMP} 2*relu(x) --ensemble sk --lambda 4 --sigma0 1.5",
    f"{AMP} cos(x) --ensemble haar --form plain --start-constant 1",
    *(f"{LOCAL_LAW} -n 16 --ensemble {ensemble}" for ensemble in ENSEMBLES),
    f"{LOCAL_LAW} --matrix edges.txt --resolvent iterative --solve-tolerance 1e-13",
    *(f"overlap --no-theory --side 0.1 --model {model} --method {method}" for model in MODELS for method in METHODS),
    "overlap --method exact -n 4 --order 3 --snr 4 --side 0.2 --samples 8 --draws 1",
    "overlap --method exact -n 3 --prior prior.csv --subset 1 --student-snr 2 --no-theory",
    "overlap --method exact -n 3 --prior one-hot --rank 3 --samples 2 --no-theory --save-instance",
    "overlap --method mcmc --sweeps 40 --prior one-hot --samples 2 --no-theory --instance saved.h5",
    "overlap --method mcmc --sweeps 40 -n 4 --prior gaussian --free-energy --side 0.2",
    "overlap --method amp --iterations 3 -n 30 --snr 3 --start informed --damping 0.2",
    "overlap --method amp --iterations 3 -n 30 --model linear --prior gauss-bernoulli --density 0.3 --samples 2",
    "overlap --theory-only --model multilayer --alpha 2,1.5",
    "overlap --theory-only --order 3 --snr 8 --thresholds snr",
]

STUDIES = [
    "command = 'tap'\nn = 8\ntheta = 1\n[sweep]\nensemble = ['sk', 'haar']\nbeta = [0.25, 1]",
    "command = 'tap'\nmatrix = 'dense.txt'\nnormalize = true\nbeta = 0.3\ntruth = 'exact'\n[sweep]\ntheta = [0.5, 1]",
    "command = 'amp'\nensemble = 'sine'\nn = 8\niterations = 2\n[sweep]\nnonlinearity = ['abs(x)', 'tanh(x+1)']",
    "command = 'local-law'\nensemble = 'hopfield'\nlambda = 9\n[sweep]\nn = { from = 8, to = 16, factor = 2 }",
    "command = 'overlap'\nn = 3\nside = 0.1\nno-theory = true\n[sweep]\nmethod = ['exact', 'mcmc', 'amp']",
    "command = 'overlap'\nmodel = 'multilayer'\ntheory-only = true\n[sweep]\nalpha = [[1, 2], [2, 1]]",
]

MEASURE_THE_MACHINE = ("timing/", "communication/", "traffic/")


def text(value):
    return value.decode() if isinstance(value, bytes) else value


def rounded(value):
    """To 12 digits. JSON has no NaN or infinity, so they become text."""
    return float(f"{value:.12g}") if math.isfinite(value) else str(value)


def describe(path, dataset):
    found = {"axes": [text(label) for label in dataset.attrs.get("DIMENSION_LABELS", [])], "shape": dataset.shape}
    if dataset.dtype.kind == "O":
        found["texts"] = [text(value) for value in dataset[...].flat]
    elif not path.startswith(MEASURE_THE_MACHINE):
        found["values"] = [rounded(float(value)) for value in dataset[...].flat]
    return found


def record_run(program, folder, command):
    output = "saved.h5" if "--save-instance" in command else "run.h5"
    finished = subprocess.run([program, *command.split(), "-o", output, "--force"], cwd=folder, capture_output=True)
    assert finished.returncode in (0, 3), finished.stderr.decode()
    with h5py.File(folder / output) as file:
        paths = []
        file.visit(paths.append)
        datasets = {path: describe(path, file[path]) for path in paths if isinstance(file[path], h5py.Dataset)}
        config = file.attrs["config"]
    return {"command": command, "output": output, "exit": finished.returncode, "config": config, "datasets": datasets}


def record_sweep(program, folder, study):
    (folder / "study.toml").write_text(study)
    with tempfile.TemporaryDirectory() as grid:
        subprocess.run([program, "sweep", "study.toml", "-o", grid], cwd=folder, capture_output=True, check=True)
        with h5py.File(Path(grid, "summary.h5")) as summary:
            return {"study": study, "files": [text(name) for name in summary["points/file"]]}


def one_a_line(records):
    return "[\n" + ",\n".join(json.dumps(record, separators=(",", ":")) for record in records) + "\n]"


if __name__ == "__main__":
    program = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, contents in INPUTS.items():
            (folder / file).write_text(contents)
        runs = one_a_line(record_run(program, folder, command) for command in RUNS)
        sweeps = one_a_line(record_sweep(program, folder, study) for study in STUDIES)
    print(f'{{"inputs": {json.dumps(INPUTS)},\n"runs": {runs},\n"sweeps": {sweeps}}}')
