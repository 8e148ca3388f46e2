"""`falconage benchmark` beside lifelines, and the plots beside bare matplotlib."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from harness import Command, Comparison, Workspace, cli, library, python

from falconage_survival.example import followed_cohort

CLOCKS = 10
TIMED_PEOPLE = 50_000
OUTCOME = ("--time", "years", "--event", "died", "--time-unit", "years", "--horizons", "2,10,end")
BENCHMARK = """
fa.benchmark(args[0], args[1], time="years", event="died", time_unit="years",
             horizons="2,10,end").write(args[2])
"""
LIFELINES = f"""
import sys, time, pandas as pd
from lifelines import CoxPHFitter
from lifelines.utils import concordance_index
scores, sheet = (pd.read_csv(path, index_col=0) for path in sys.argv[1:3])
frame = sheet[["years", "died", "age"]].assign(male=sheet["sex"] == "M", score=scores.iloc[:, 0])
frame, scale = frame[:{TIMED_PEOPLE}], max(1, len(frame) / {TIMED_PEOPLE})
started = time.perf_counter()
CoxPHFitter().fit(frame, "years", "died")
concordance_index(frame["years"], -frame["score"], frame["died"])
print("seconds:", {CLOCKS} * scale * (time.perf_counter() - started))
"""
LOGISTIC = """
import sys, pandas as pd
from sklearn.linear_model import LogisticRegression
parts, sheet = (pd.read_csv(path, index_col=0) for path in sys.argv[1:3])
for _, sex in sheet.groupby("sex"):
    model = LogisticRegression(C=1e15, solver="newton-cholesky")
    model.fit(parts.loc[sex.index], sex["diabetes"])
"""
ASSOCIATIONS = "fa.survival.outcome_associations(*args, outcomes='diabetes')"
FIGURES = """
import io, sys, numpy as np
from matplotlib.figure import Figure
for _ in range(int(sys.argv[1])):
    figure = Figure(layout="constrained")
    figure.add_subplot().scatter(*np.random.rand(2, 100))
    figure.savefig(io.BytesIO(), format="svg")
"""
PLOTS = """
import io, os
os.chdir(args[0])
plot, sheet = fa.plot, "samples.csv"
result = fa.score("betas.csv", "horvath2013,hannum", samples=sheet)
found = fa.benchmark(
    "followup_scores.csv", "followup.csv", time="years", event="died", time_unit="years",
    healthspan="grip_kg", components="followup_scores.csv", outcomes="diabetes",
)
for figure in (
    plot.score_against_age(result), plot.acceleration_by_group(result, "sex"),
    plot.agreement(result), plot.coverage(result), plot.cell_fractions(fa.deconvolve("betas.csv")),
    plot.violins(result.scores["hannum"], result.obs["sex"]),
    plot.contributions(fa.explain("patient.csv", "linage2")), plot.roc(found),
    plot.kaplan_meier(found), plot.healthspan(found, "grip_kg"), plot.heatmap(found),
):
    figure.savefig(io.BytesIO(), format="svg")
"""


def figures(count: int) -> dict[str, Command]:
    return {f"{count} x a bare scatter plot": python(FIGURES, str(count))}


def followed(space: Workspace, people: int) -> tuple[Path, Path]:
    paths = space.path(f"followed-scores-{people}.csv"), space.path(f"followed-{people}.csv")
    if not paths[1].exists():
        scores, sheet = followed_cohort(people, space.seed)
        noise = space.rng(people).normal(size=(CLOCKS, people))
        clocks = {f"clock{n}": scores["sharp_clock"] + n * noise[n] for n in range(CLOCKS)}
        table = pd.DataFrame({"sample_id": scores["sample_id"], **clocks}).round(4)
        table.to_csv(paths[0], index=False)
        pd.DataFrame(sheet).to_csv(paths[1], index=False)
    return paths


def comparisons(space: Workspace) -> Iterator[Comparison]:
    out = space.path("benchmark")
    for people in (50_000, 500_000) if space.large else (5_000,):
        scores, sheet = followed(space, people)
        ours = {
            "command line": cli("benchmark", scores, "--samples", sheet, *OUTCOME, "-o", out),
            "library": library(BENCHMARK, scores, sheet, out),
        }
        part = f" ({TIMED_PEOPLE:,} people, scaled)" * (people > TIMED_PEOPLE)
        name = f"lifelines, one clock's Cox fit and C, x {CLOCKS}{part}"
        work = f"benchmark, {CLOCKS} clocks x {people:,} people"
        yield Comparison(work, ours, {name: python(LIFELINES, scores, sheet)})
    scores, sheet = followed(space, people := 50_000 if space.large else 5_000)
    options = "--samples", sheet, "--set=outcomes=diabetes", "-o", space.path("fits.csv")
    ours = {
        "command line": cli("metric", "outcome_associations", scores, *options),
        "library": library(ASSOCIATIONS, scores, sheet),
    }
    baseline = {"LogisticRegression": python(LOGISTIC, scores, sheet)}
    yield Comparison(f"outcome_associations, {people:,} people", ours, baseline)
    if not (demo := space.path("demo")).exists():
        subprocess.run(cli("example", demo), check=True, capture_output=True)
    ours = {"library": library(PLOTS, demo)}
    yield Comparison("the 11 plots, with their analyses of the example", ours, figures(11))
