"""A cohort from each container, and the whole analysis, beside what every peer pays to read."""

from collections.abc import Iterator

import cohorts
from cases.scoring import FIVE, ours
from harness import Comparison, Workspace, cli, library, read_csv

WHOLE = """
result = fa.score(args[0], samples=args[1], cells=True)
result.scores.join(fa.acceleration(result, "cells"), rsuffix="_accel").to_csv(args[2])
fa.report(result, args[3], adjust=["cells"])
"""


def comparisons(space: Workspace) -> Iterator[Comparison]:
    for samples in (200, 20) if space.large else (20,):
        betas, sheet = cohorts.matrix(space, samples), cohorts.sheet(space, samples)
        out, page = space.path("scores.csv"), space.path("report.html")
        work = {"five clocks, CSV": ours(space, betas, sheet, FIVE)}
        for form, write in cohorts.CONTAINERS.items():
            work[f"five clocks, {form}"] = ours(space, cohorts.made(betas, form, write), sheet)
        work["every compatible clock"] = ours(space, betas, sheet, "compatible")
        work["with cell-adjusted acceleration and the report"] = {
            "command line": cli(
                *("score", betas, "--samples", sheet, "-o", out),
                *("--adjust", "cells", "--report", page),
            ),
            "library": library(WHOLE, betas, sheet, out, page),
        }
        commands = {f"{name}: {way}": c for name, ways in work.items() for way, c in ways.items()}
        yield Comparison(f"{cohorts.ARRAY_450K:,} x {samples}", commands, read_csv(space, betas))
