"""Runs each NAME.py here, and compares what it prints with NAME.json."""

import json
import math
import subprocess
import sys
from pathlib import Path

TOLERANCE = 1e-9


def compare(got, stored, place):
    if isinstance(stored, dict):
        assert got.keys() == stored.keys(), place
        for key in stored:
            compare(got[key], stored[key], f"{place}/{key}")
    elif isinstance(stored, list):
        for index, pair in enumerate(zip(got, stored, strict=True)):
            compare(*pair, f"{place}/{index}")
    elif isinstance(stored, float):
        assert math.isclose(got, stored, rel_tol=TOLERANCE, abs_tol=TOLERANCE), f"{place} is {got}, not {stored}"
    else:
        assert got == stored, f"{place} is {got}, not {stored}"


if __name__ == "__main__":
    for file in sorted(Path(__file__).parent.glob("*.json")):
        printed = subprocess.run([sys.executable, file.with_suffix(".py")], stdout=subprocess.PIPE, check=True).stdout
        compare(json.loads(printed), json.loads(file.read_text()), file.name)
        print(f"{file.name} is reproduced.")
