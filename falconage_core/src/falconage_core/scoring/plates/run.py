"""Scoring a cohort of plates, each by itself.

A clock that needs the cohort's means stops in the first round, and its plates send their sums.
The next round reads that clock's rows again, and knows the totals.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

from attrs import evolve, frozen

from falconage_core import progress
from falconage_core.arrays import Floats, end_to_end
from falconage_core.data.dataset import Dataset
from falconage_core.data.plates import Plates, refuse_files
from falconage_core.errors import FalconError, Notes, counted
from falconage_core.scoring.one_pass import Needs, run_scorers, skipping
from falconage_core.scoring.options import Options
from falconage_core.scoring.outcome import Outcome
from falconage_core.scoring.plates.resume import Checkpoints
from falconage_core.scoring.plates.task import Finished, Round, Task
from falconage_core.scoring.plates.workers import run_tasks
from falconage_core.scoring.scorer import Scorer


@frozen
class Workers:
    """Where plates are scored, and where finished ones are kept meanwhile."""

    jobs: int | None
    scheduler: Any
    checkpoints: Checkpoints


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
    plates.notes = data.notes
    # A model that must see every sample at once runs here, and its rows are read here.
    together = [scorer for scorer in scorers if not scorer.splits]
    for scorer in together:
        with skipping(scorer.choice, skipped):
            data.source.check_room(len(scorer.wanted), share=0.25)
    together = [scorer for scorer in together if scorer.clock.id not in skipped]
    waiting = [scorer for scorer in scorers if scorer.splits]
    round = Round(evolve(options, fractions=None), data.declared, data.awaited_surveys(), {})
    outcomes: dict[str, Outcome] = {}
    while waiting:
        finished, totals = _run_round(plates, waiting, round, workers, notes)
        _take_in(finished, plates, data, first=not round.totals)
        for plate in finished:
            skipped |= plate.skipped
        for scorer in waiting:
            if (id := scorer.clock.id) not in skipped and id not in totals:
                with skipping(scorer.choice, skipped):
                    parts = [plate.outcomes.pop(id) for plate in finished]
                    outcomes[id] = scorer.judged(Outcome.joined(parts))
        waiting = [s for s in waiting if s.clock.id in totals and s.clock.id not in skipped]
        known = {id: {**round.totals.get(id, {}), **sums} for id, sums in totals.items()}
        round = evolve(round, surveys=(), totals=known)
    return outcomes | run_scorers(together, data, skipped, Needs.of(together, options))


def _take_in(finished: Sequence[Finished], plates: Plates, data: Dataset, first: bool) -> None:
    """What the first round found beside the scores. Later ones read a part of the same rows."""
    if first:
        pairs = zip(plates.plates, finished, strict=True)
        plates.note(said for plate, done in pairs for said in plate.told(done.notes))
        data.surveyed |= end_to_end([done.surveyed for done in finished], plates.sizes)


def _run_round(
    plates: Plates, scorers: Sequence[Scorer], round: Round, workers: Workers, notes: Notes
) -> tuple[list[Finished], dict[str, dict[str, Floats]]]:
    """Each plate's result, and by clock the total of the sums that it awaits."""
    covariates = {name: values for s in scorers for name, values in s.covariates.items()}
    tasks = [
        Task(
            plate,
            [scorer.choice.within(span) for scorer in scorers],
            {name: values[span] for name, values in covariates.items()},
        )
        for plate, span in plates.spans()
    ]
    done: dict[int, Finished] = {}
    totals: defaultdict[str, dict[str, Floats]] = defaultdict(dict)
    label = "Scoring files against the cohort" if round.totals else "Scoring files"
    for number, finished in _finish(tasks, round, workers, notes):
        for id, (name, sums) in finished.awaited.items():
            totals[id][name] = totals[id].get(name, 0) + sums
            if len(totals[id]) > 1:
                raise FalconError(f"The model of {id} must pool the same sums in every file.")
        done[number] = evolve(finished, awaited={})
        progress.report(label, len(done), len(tasks))
    bad = [task.plate.told([done[n].error])[0] for n, task in enumerate(tasks) if done[n].error]
    kept = f"Run again to go on: the finished ones are kept in {workers.checkpoints.folder}."
    refuse_files(bad, len(tasks), kept if len(bad) < len(tasks) else "")
    return [done[number] for number in range(len(tasks))], dict(totals)


def _finish(
    tasks: Sequence[Task], round: Round, workers: Workers, notes: Notes
) -> Iterator[tuple[int, Finished]]:
    """Each task's number and result: those that an earlier run left, and then the others."""
    checkpoints, waiting = workers.checkpoints, {}
    paths = checkpoints.paths(tasks, round)
    for number, path in enumerate(paths):
        if kept := checkpoints.load(path):
            yield number, kept
        else:
            waiting[number] = tasks[number]
    if (earlier := len(tasks) - len(waiting)) and not round.totals:
        notes.add(f"{earlier:,} of {counted(len(tasks), 'file')} were finished by an earlier run.")
    with closing(run_tasks(waiting, round, workers.jobs, workers.scheduler)) as running:
        for number, finished in running:
            if not finished.error:
                checkpoints.save(paths[number], finished)
            yield number, finished
