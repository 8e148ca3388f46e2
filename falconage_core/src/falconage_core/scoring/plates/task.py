"""The work on one plate. It is the same function in this process, another, or on a cluster."""

from collections.abc import Sequence

from attrs import Factory, frozen

from falconage_core import progress
from falconage_core.arrays import Floats
from falconage_core.data.dataset import Dataset
from falconage_core.data.plates import Plate
from falconage_core.errors import FalconError, collecting_warnings
from falconage_core.samples import SampleTable
from falconage_core.scoring.one_pass import Needs, prepare, run_scorers
from falconage_core.scoring.options import Options
from falconage_core.scoring.outcome import Outcome
from falconage_core.scoring.selection import Choice
from falconage_core.source import Declared, Matrix


@frozen
class Task:
    plate: Plate
    # The clocks that need nothing from other plates, and the age and sex that they need.
    chosen: Sequence[Choice]
    covariates: dict[str, Floats]
    options: Options
    declared: Declared
    # Rows to bring back, for work over the whole cohort.
    shared: Sequence[str]
    moments: bool


@frozen
class Finished:
    outcomes: dict[str, Outcome] = Factory(dict)
    skipped: dict[str, str] = Factory(dict)
    notes: list[str] = Factory(list)
    shared: Matrix | None = None
    error: str = ""


def score_plate(task: Task) -> Finished:
    """A bad plate comes back as a value, so that the others can still be finished."""
    skipped: dict[str, str] = {}
    try:
        with collecting_warnings() as notes, progress.listening(None):
            sheet = SampleTable(task.plate.samples, task.covariates)
            data = Dataset.of(task.plate.open(), sheet, task.declared)
            data.keep(task.shared)
            scorers = prepare(task.chosen, data, task.options, skipped)
            needs = Needs.of(scorers, task.options)
            outcomes = run_scorers(scorers, data, skipped, needs, whole_cohort=False)
            shared = data.load(task.shared, moments=task.moments) if task.shared else None
    except FalconError as error:
        return Finished(error=str(error))
    return Finished(outcomes, skipped, notes, shared and shared.only(task.shared))
