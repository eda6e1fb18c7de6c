"""The committed polynomials are the ones that their script fits."""

import runpy
from pathlib import Path

import mpmath as mp


def test_header_is_current():
    with mp.workprec(mp.mp.prec):  # The script raises the precision.
        script = runpy.run_path(Path(__file__).parents[2] / "tools" / "fit_polynomials.py")
        assert script["HEADER"].read_text() == script["header"]()
