"""maturin as pip's build backend, after a look for the libraries that the program needs.

Without that, a missing one shows minutes later, in the error of some crate's build script.
"""

import os
import subprocess
from collections.abc import Mapping
from typing import Any

import maturin

os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"

build_sdist = maturin.build_sdist
build_wheel = maturin.build_wheel
build_editable = maturin.build_editable
get_requires_for_build_sdist = maturin.get_requires_for_build_sdist
prepare_metadata_for_build_wheel = maturin.prepare_metadata_for_build_wheel
prepare_metadata_for_build_editable = maturin.prepare_metadata_for_build_wheel


def get_requires_for_build_wheel(config_settings: Mapping[str, Any] | None = None) -> list[str]:
    """The first thing that pip asks."""
    if subprocess.run(["bash", "scripts/packages.sh", "--check", "rust", "build"]).returncode != 0:
        raise SystemExit(1)
    return maturin.get_requires_for_build_wheel(config_settings)


get_requires_for_build_editable = get_requires_for_build_wheel
