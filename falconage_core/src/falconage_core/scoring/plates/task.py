"""The work on one plate. It is the same function in this process, another, or on a cluster."""

from collections.abc import Mapping, Sequence
from typing import Any

from attrs import Factory, frozen

from falconage_core.arrays import Floats
from falconage_core.data.dataset import Dataset
from falconage_core.data.plate import Plate
from falconage_core.errors import FalconError, collecting_warnings
from falconage_core.pooling import Awaited, Pool
from falconage_core.samples import SampleTable
from falconage_core.scoring.one_pass import Needs, prepare
from falconage_core.scoring.options import Options
from falconage_core.scoring.outcome import Outcome
from falconage_core.scoring.selection import Choice, skipping
from falconage_core.source import Declared, Survey


@frozen
class Round:
    """What is the same for every plate."""

    options: Options
    declared: Declared
    surveys: Sequence[Survey]
    # By clock and then by name: the cohort's sums that earlier rounds have added up.
    totals: Mapping[str, Mapping[str, Floats]]


@frozen
class Task:
    plate: Plate
    chosen: Sequence[Choice]
    covariates: Mapping[str, Floats]

    def __str__(self) -> str:
        return self.plate.name


@frozen
class Finished:
    """All that comes back from a plate: a few numbers for each sample, and sums over them."""

    outcomes: dict[str, Outcome] = Factory(dict)
    # By clock, in place of its outcome: the name and value of the sums that it must have pooled.
    awaited: dict[str, tuple[str, Floats]] = Factory(dict)
    skipped: dict[str, str] = Factory(dict)
    surveyed: dict[str, Any] = Factory(dict)
    notes: list[str] = Factory(list)
    error: str = ""


def score_plate(round: Round, task: Task) -> Finished:
    """A bad plate comes back as a value, so that the others can still be finished."""
    try:
        with collecting_warnings() as notes:
            finished = _scored(task, round)
    except FalconError as error:
        return Finished(error=str(error))
    finished.notes.extend(notes)
    return finished


def _scored(task: Task, round: Round) -> Finished:
    sheet = SampleTable(task.plate.samples, task.covariates)
    data = Dataset.of(task.plate.open(), sheet, round.declared)
    finished = Finished()
    scorers = prepare(task.chosen, data, round.options, finished.skipped)
    data.expect(*round.surveys)
    matrices = Needs.of(scorers, round.options).load(data)
    finished.surveyed.update({survey.name: data.survey(survey) for survey in round.surveys})
    for scorer in scorers:
        id = scorer.clock.id
        try:
            with skipping(scorer.choice, finished.skipped):
                finished.outcomes[id] = scorer.score(matrices[id], Pool(round.totals.get(id, {})))
        except Awaited as asked:
            finished.awaited[id] = asked.name, asked.sums
    return finished
