"""Assertions on result files, for scripts/test-slurm.sh."""

import sys

import h5py
import numpy as np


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
        groups = [group for group in ("average", "iterates", "statistics", "theory") if group in wanted]
        assert "average" in groups
        for dataset in (dataset for group in groups for dataset in wanted[group].values()):
            # The local-law check squares the matrix in single precision.
            rtol = 1e-4 if dataset.name.startswith(("/average/gram_", "/average/square_")) else 0
            np.testing.assert_allclose(got[dataset.name][()], dataset[()], rtol=rtol, atol=1e-9, err_msg=dataset.name)


if __name__ == "__main__":
    {"status": status, "ranks": ranks, "same": same}[sys.argv[1]](*sys.argv[2:])
