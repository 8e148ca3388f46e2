"""Scoring a cohort of plates: each by itself, and then what depends on all of them."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from falconage_core import progress
from falconage_core.data.dataset import Dataset
from falconage_core.data.plates import Plates, side_by_side
from falconage_core.errors import FalconError, Notes, counted
from falconage_core.scoring.one_pass import Needs, fillable, run_scorers
from falconage_core.scoring.options import Options
from falconage_core.scoring.outcome import Outcome
from falconage_core.scoring.plates.resume import Checkpoints
from falconage_core.scoring.plates.task import Finished, Task
from falconage_core.scoring.plates.workers import run_tasks
from falconage_core.scoring.scorer import Scorer


@frozen
class Workers:
    """Where plates are scored, and where finished ones are kept meanwhile."""

    jobs: int
    scheduler: Any
    resume: Path


def run_plates(
    scorers: Sequence[Scorer],
    data: Dataset,
    options: Options,
    skipped: dict[str, str],
    notes: Notes,
    workers: Workers,
) -> dict[str, Outcome]:
    """As `run_scorers`, holding one plate's values at a time in each worker."""
    plates = data.source if isinstance(data.source, Plates) else Plates([data.source])
    pooled = [scorer for scorer in scorers if _needs_the_cohort(scorer)]
    alone = [scorer for scorer in scorers if scorer not in pooled]
    needs = Needs.of(pooled, options)
    shared = sorted(needs.features | data.to_keep)
    covariates = {name: values for s in alone for name, values in s.covariates.items()}
    # Each task carries its options, and the user's fill values may span the array.
    wanted = fillable(alone, options)
    fills = {name: value for name, value in options.fill_values.items() if name in wanted}
    tasks = [
        Task(
            plate,
            [scorer.choice.within(span) for scorer in alone],
            {name: values[span] for name, values in covariates.items()},
            evolve(options, fractions=None, fill_values=fills),
            data.declared,
            shared,
            needs.moments,
        )
        for plate, span in plates.spans()
    ]
    finished = _finish(tasks, workers, notes)
    plates.note(
        said for t, f in zip(tasks, finished, strict=True) for said in t.plate.told(f.notes)
    )
    for plate in finished:
        skipped |= plate.skipped
    ids = [scorer.clock.id for scorer in alone if scorer.clock.id not in skipped]
    outcomes = {id: Outcome.joined([plate.outcomes[id] for plate in finished]) for id in ids}
    parts = [plate.shared for plate in finished if plate.shared]
    del finished
    if parts:
        data.remember(shared, side_by_side(parts))
    try:
        return outcomes | run_scorers(pooled, data, skipped, needs)
    finally:
        data.forget()


def _needs_the_cohort(scorer: Scorer) -> bool:
    # One reference must serve all the plates, so fractions are estimated after they are read.
    return scorer.pools_samples or "fractions" in scorer.clock.requires


def _finish(tasks: Sequence[Task], workers: Workers, notes: Notes) -> list[Finished]:
    checkpoints = Checkpoints(workers.resume)
    paths = [checkpoints.path(task) for task in tasks]
    done = {n: kept for n, path in enumerate(paths) if (kept := checkpoints.load(path))}
    if done:
        notes.add(
            f"{len(done):,} of {counted(len(tasks), 'file')} were finished by an earlier run."
        )
    waiting = {number: task for number, task in enumerate(tasks) if number not in done}
    with closing(run_tasks(waiting, workers.jobs, workers.scheduler)) as running:
        for number, finished in running:
            done[number] = finished
            if not finished.error:
                checkpoints.save(paths[number], finished)
            progress.report("Scoring files", len(done), len(tasks))
    bad = [task.plate.told([done[n].error])[0] for n, task in enumerate(tasks) if done[n].error]
    if bad:
        lines = [f"{len(bad):,} of {counted(len(tasks), 'file')} could not be scored."]
        lines += [f"{name}: {why}" for name, why in bad[:20]]
        if len(bad) < len(tasks):
            lines.append(f"Run again to go on: the finished ones are kept in {workers.resume}.")
        raise FalconError("\n".join(lines))
    checkpoints.clear(paths)
    return [done[number] for number in range(len(tasks))]
