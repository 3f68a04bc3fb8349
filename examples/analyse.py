"""How far the steps in a sweep's files lie from state evolution, with xarray.

semiamp sweep examples/universality.toml -o out/universality
python3 examples/analyse.py out/universality
"""

import sys
import tomllib
from pathlib import Path

import xarray as xr


def step_ratio(path: Path) -> xr.DataArray:
    """Each sample's steps over their prediction, with the point's settings as two more axes."""
    with xr.open_datatree(path, engine="h5netcdf") as tree:
        settings = tomllib.loads(tree.attrs["config"])
        ratio = tree["statistics"].to_dataset()["step"] / tree["theory"].to_dataset()["step"]
        return ratio.expand_dims(ensemble=[settings["ensemble"]], beta=[settings["beta"]]).load()


def main(folder: Path) -> None:
    points = [step_ratio(path) for path in folder.glob("tap-*.h5")]
    ratio = xr.combine_by_coords(points)["step"].dropna("t", how="all")
    distance = abs(ratio.mean("sample") - 1)
    stderr = ratio.std("sample", ddof=1) / ratio.count("sample") ** 0.5
    print("Largest distance of the mean step from state evolution, in per cent")
    print((100 * distance.max("t")).to_pandas().round(2))
    print("\nThe same, in standard errors")
    print((distance / stderr).max("t").to_pandas().round(1))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
