"""Assertions on result files, for the tests on Slurm, virtual nodes and NFS."""

import subprocess
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np

MEASURE_THE_MACHINE = ("timing", "communication", "traffic", "flops")


def status(path, expected):
    with h5py.File(path) as file:
        assert file.attrs["status"] == expected, f"{path} is {file.attrs['status']}"


def ranks(path, expected):
    with h5py.File(path) as file:
        assert file.attrs["ranks"] == int(expected), f"{path} ran on {file.attrs['ranks']} ranks"


def same(path, reference):
    """Both files are complete, and their results agree whatever ran them."""
    status(path, "complete")
    with h5py.File(path) as got, h5py.File(reference) as wanted:
        groups = [name for name in wanted if isinstance(wanted[name], h5py.Group) and name not in MEASURE_THE_MACHINE]
        # NaN matches NaN below, so two files without a result would agree.
        assert any(np.isfinite(dataset[()]).any() for dataset in wanted["average"].values()), reference
        for dataset in (dataset for group in groups for dataset in wanted[group].values() if dataset.dtype == "f8"):
            np.testing.assert_allclose(
                got[dataset.name][()], dataset[()], rtol=0, atol=1e-9, err_msg=f"{path}:{dataset.name}"
            )


def expected(folder, program):
    """Each result that the file `expected` lists with its job is intact, and equals a serial run of that job."""
    lines = Path(folder, "expected").read_text().splitlines()
    assert lines
    with tempfile.TemporaryDirectory() as serial:
        references = {}
        for name, job in (line.split(" ", 1) for line in lines):
            result = Path(folder, name)
            if job not in references:
                references[job] = Path(serial, name)
                command = [program, *job.split(), "-o", references[job]]
                subprocess.run(command, cwd=folder, check=True, capture_output=True)
            files = list(references[job].glob("*.h5")) if result.is_dir() else [references[job]]
            assert files, f"the serial run of {name} has no results"
            for file in files:
                same(result / file.name if result.is_dir() else result, file)
            subprocess.run([program, "verify", result], check=True, stdout=subprocess.DEVNULL)
    print(f"All {len(lines)} results are intact, and equal their serial runs.")


if __name__ == "__main__":
    {"status": status, "ranks": ranks, "same": same, "expected": expected}[sys.argv[1]](*sys.argv[2:])
