"""Lab tables: one patient beside importing pandas, and a cohort beside reading it with pandas."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from harness import Comparison, Workspace, cli, library, python, read_csv
from pyarrow import csv

from falconage_core import registry
from falconage_core.markers import vocabulary
from falconage_linage2.example import NOT_ROUTINE, example_files

SCORE = "fa.score(args[0], args[1], impute=args[2]).scores"
COX = """
import sys, pandas, lifelines
people = pandas.read_csv(sys.argv[1], index_col=0)
for _, sex in people.groupby("RIAGENDR"):
    lifelines.CoxPHFitter().fit(sex.iloc[:, 1:23], "PERMTH_EXM", "MORTSTAT")
"""
BOOST = """
import sys, pandas
from sklearn.ensemble import GradientBoostingRegressor
people = pandas.read_csv(sys.argv[1]).sample(frac=0.8)
for _ in range(20):
    GradientBoostingRegressor().fit(people.iloc[:, 5:11], people.iloc[:, 11])
"""


def cohort(space: Workspace, size: int, hidden: tuple[str, ...] = ()) -> Path:
    """Synthetic people under NHANES's names, with values of three significant digits."""
    path = space.path(f"labs-{size}-{len(hidden)}.csv")
    if path.exists():
        return path
    rng, usual = space.rng(size), registry.load().get("linage2").test.values
    months, ill = rng.integers(480, 1019, size), rng.normal(size=size)
    life = rng.exponential(300 / np.exp(0.007 * (months - 750) + 0.5 * ill))
    columns = {"SEQN": np.arange(size), "RIAGENDR": rng.integers(1, 3, size), "RIDAGEEX": months}
    columns |= {"PERMTH_EXM": np.minimum(life, 240).round(), "MORTSTAT": 1 * (life < 240)}
    for n, marker in enumerate(vocabulary.core()):
        if marker.id not in usual or marker.id in ("smoking", *hidden):
            continue
        if marker.is_question:
            values = rng.choice([1, 2], size, p=[0.1, 0.9])
        else:
            middle = usual[marker.id] or 0.05
            shift = n % 2 * (ill + (months - 750) / 300) / 2 + rng.normal(size=size)
            values = (middle * np.exp(0.04 * shift)).round(2 - int(np.floor(np.log10(middle))))
        columns[next(iter(marker.codes))] = values
    csv.write_csv(pa.table(columns), draft := path.with_suffix(".part"))
    return draft.replace(path)


def comparisons(space: Workspace) -> Iterator[Comparison]:
    patient, out = space.path("patient.csv"), space.path("clinical.csv")
    patient.write_text(example_files()["patient_routine.csv"], encoding="utf-8")
    estimate = ("--impute", "reference")
    yield Comparison(
        "one patient",
        {
            "command line": cli("score", patient, *estimate),
            "explain": cli("explain", patient, "--clock", "linage2", *estimate),
            "library": library(SCORE, patient, "compatible", "reference"),
        },
        {"import pandas": python("import pandas")},
    )
    size = 1_000_000 if space.large else 100_000
    for work, clocks, impute, hidden in (
        ("LinAge2", "linage2", "none", ()),
        ("LinAge2 from a routine panel", "linage2", "reference", NOT_ROUTINE),
        ("PhenoAge, KDM and HD", "phenoage,kdm,hd", "none", ()),
    ):
        labs = cohort(space, size, hidden)
        yield Comparison(
            f"{work}, {size:,} people",
            {
                "command line": cli(
                    "score", labs, "--clocks", clocks, "--impute", impute, "-o", out
                ),
                "library": library(SCORE, labs, clocks, impute),
            },
            read_csv(space, labs),
        )
    labs = cohort(space, size := 10_000 if space.large else 2_000)
    yield Comparison(
        f"explain LinAge2, {size:,} people",
        {
            "command line": cli("explain", labs, "--clock", "linage2", "-o", out),
            "library": library("fa.explain(args[0], 'linage2')", labs),
        },
        read_csv(space, labs),
    )
    yield Comparison(
        f"refit, {size:,} people",
        {
            method: library(f"fa.clinical.train_{method}(fa.read(args[0]), id='own'{more})", labs)
            for method, more in (
                ("linage", ""),
                ("kdm", ""),
                ("hd", ", min_age=40, max_age=60, healthy=False"),
            )
        },
        {"one lifelines Cox fit for each sex": python(COX, labs)},
    )
    labs = cohort(space, 2_000)
    yield Comparison(
        "KDM hybrid, 2,000 people",
        {
            "command line": cli("metric", "kdm_hybrid", labs, "-o", out),
            "library": library("fa.clinical.kdm_hybrid(args[0])", labs),
        },
        {"twenty boosted fits": python(BOOST, labs)},
    )
