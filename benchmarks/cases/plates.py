"""Many files: what more cores gain, and how time and memory grow with the cohort."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cohorts
from cases.scoring import FIVE
from harness import Command, Comparison, Workspace, cli, library, python

SCORE = "fa.score(args[2:], args[0], jobs=int(args[1]) or None).scores"
CLUSTER = """
import time, distributed
with distributed.Client(n_workers=2, threads_per_worker=1, dashboard_address=None) as client:
    fa.score(args[1:3], args[0], scheduler=client)
    started = time.perf_counter()
    fa.score(args[1:], args[0], scheduler=client).scores
    print("seconds:", time.perf_counter() - started)
"""
LOOPS = """
import subprocess, sys
loop = [sys.executable, "-c", "for number in range(30_000_000): pass"]
for _ in range(2 // int(sys.argv[1])):
    for child in [subprocess.Popen(loop) for _ in range(int(sys.argv[1]))]:
        child.wait()
"""
PLATE = 96


def comparisons(space: Workspace) -> Iterator[Comparison]:
    samples = PLATE if space.large else 8
    plates = [cohorts.matrix(space, samples, plate=number) for number in range(20)]
    size = f"plates of {cohorts.ARRAY_450K:,} x {samples}"

    def score(files: Sequence[Path], *options: str, clocks: str = FIVE) -> Command:
        return cli("score", *files, "--clocks", clocks, *options, "-o", space.path("scores.csv"))

    def by_cores(work: str, files: Sequence[Path], turns: int, clocks: str = FIVE) -> Comparison:
        ours = {
            "no `--jobs`": score(files, clocks=clocks),
            "`--jobs 2`": score(files, "--jobs", "2", clocks=clocks),
        }
        return Comparison(
            work, ours, {"`--jobs 1`": score(files, "--jobs", "1", clocks=clocks)}, turns
        )

    yield Comparison(
        "what this machine's second core gives two plain loops",
        {"side by side": python(LOOPS, "2")},
        {"in turn": python(LOOPS, "1")},
    )
    yield by_cores(f"five clocks, 20 {size}", plates, 9)
    yield Comparison(
        "the same in the library",
        {
            "`jobs=2`": library(SCORE, FIVE, "2", *plates),
            "a running Dask cluster of two, the call alone": library(CLUSTER, FIVE, *plates),
        },
        {"`jobs=1`": library(SCORE, FIVE, "1", *plates)},
    )
    yield Comparison(
        "five clocks on a tenth of the plates",
        {"2 plates": score(plates[:2])},
        {"20 plates": score(plates)},
    )
    forms = list(cohorts.CONTAINERS.items())
    mixed = [cohorts.made(plate, *forms[n % 3]) for n, plate in enumerate(plates[:9])]
    yield by_cores("five clocks, 12 plates as gzip, Parquet, h5ad and CSV", mixed + plates[9:12], 3)
    yield by_cores("every compatible clock, 4 plates", plates[:4], 3, "compatible")
