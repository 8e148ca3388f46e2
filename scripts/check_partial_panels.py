"""Print the figures on partial panels in docs/clinical.md.

    python scripts/check_partial_panels.py nhanes_1999_2002.csv.gz

The table is the one that build_clinical_clocks.py describes.
"""

import sys
import warnings

import numpy as np
import pandas as pd

import falconage as fa
from falconage_linage2 import estimation
from falconage_linage2.example import NOT_ROUTINE

ROUTINE = [name for name in NOT_ROUTINE if name != "fev1"]
HIDDEN = {
    "Routine": ROUTINE,
    "Routine, without lipids or HbA1c": [
        *ROUTINE,
        "total_cholesterol",
        "hdl",
        "triglycerides",
        "hba1c",
    ],
    "Routine, with NT-proBNP": [name for name in ROUTINE if name != "nt_probnp"],
    "All but NT-proBNP": ["nt_probnp"],
    "All but LDH": ["ldh"],
}

if __name__ == "__main__":
    warnings.simplefilter("ignore", fa.FalconWarning)
    people = pd.read_csv(sys.argv[1]).query("40 <= RIDAGEYR <= 84 and UCOD_LEADING != 4")
    people = people[people["RIDAGEEX"].notna()].set_index("SEQN")
    scores = fa.score(people, "linage2").scores["linage2"].dropna()
    training, test = (wave for _, wave in people.loc[scores.index].groupby("wave"))
    medians = fa.read(training).X.groupby(training["RIAGENDR"]).median()
    full = scores[test.index].to_numpy()
    print(f"{len(test):,} people\n")
    print("| Panel | Covered | Half-width, years | Mean absolute error | Filled with medians |")
    print("| --- | --- | --- | --- | --- |")
    for panel, hidden in HIDDEN.items():
        data = fa.read(test)
        data.X[hidden] = np.nan
        ours = fa.score(data, "linage2", impute="reference").details
        half, error = ours["interval_high"] - ours["score"], np.abs(ours["score"] - full)
        data.X[hidden] = medians.loc[test["RIAGENDR"], hidden].to_numpy()
        plain = np.abs(fa.score(data, "linage2").scores["linage2"] - full)
        figures = f"{half.mean():.1f} | {error.mean():.2f} | {plain.mean():.2f}"
        print(f"| {panel} | {np.mean(error <= half):.1%} | {figures} |")
    estimation.DRIFT_OF = {}
    for drift in (0.2, 0.01):
        estimation.DRIFT = drift
        refit = fa.clinical.train_linage(fa.read(training), id="own", pcs="authors", validate=False)
        data = fa.read(test)
        data.X[ROUTINE] = np.nan
        ours = fa.score(data, refit.clock, impute="reference").details
        covered = np.mean((ours["interval_low"] <= full) & (full <= ours["interval_high"]))
        print(f"\nRoutine, with an allowance of {drift} for every test: {covered:.1%}")
