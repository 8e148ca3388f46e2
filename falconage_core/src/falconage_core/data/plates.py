"""Many inputs as one source, equal to a single file that merged them."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from attrs import astuple, evolve, frozen

from falconage_core import progress
from falconage_core.arrays import Column, Floats, end_to_end
from falconage_core.covariates import NAMES, covariate_of, female
from falconage_core.data.formats import open_source
from falconage_core.errors import FalconError, Notes, collecting_warnings, counted, listed
from falconage_core.samples import SampleTable, is_numeric
from falconage_core.source import Declared, Fold, Matrix, Moments, Source, Survey
from falconage_core.specs import Marker

T = TypeVar("T")
MOST_NAMED = 20


@frozen
class Plate:
    """One input. A file is opened again when it is read, so that hundreds cost no memory."""

    name: str
    holder: Path | Source
    samples: Sequence[str]

    def open(self) -> Source:
        source = open_source(self.holder) if isinstance(self.holder, Path) else self.holder
        if list(source.sheet.ids) != list(self.samples):
            raise FalconError(f"{self.name} changed while it was in use. Run again.")
        return source

    def told(self, messages: Iterable[str]) -> list[tuple[str, str]]:
        """Pair the plate's name with each message, less the name that the message begins with."""
        own = self.holder if isinstance(self.holder, Path) else self.holder.name
        return [(self.name, m.removeprefix(str(own)).lstrip(":, ")) for m in messages]


class Plates(Source):
    def __init__(self, inputs: Sequence[Any]) -> None:
        if not inputs:
            raise FalconError("The list of files is empty.")
        self.plates: list[Plate] = []
        sheets, said, bad, name_of_modality = [], [], [], {}
        for number, given in enumerate(inputs, 1):
            try:
                with collecting_warnings():
                    source = given if isinstance(given, Source) else open_source(given)
            except FalconError as error:
                name = str(given) if isinstance(given, str | os.PathLike) else f"input {number}"
                bad.append((name, str(error).removeprefix(name).lstrip(":, ")))
                continue
            is_file = isinstance(given, str | os.PathLike) and os.path.isfile(given)
            name = str(given) if is_file else f"{source.name} (input {number})"
            plate = Plate(name, Path(given).absolute() if is_file else source, source.sheet.ids)
            self.plates.append(plate)
            self.editable |= source.editable
            self.modality = source.modality
            name_of_modality[source.modality] = name
            sheets.append(source.sheet)
            said += [(name, note.removeprefix(source.name).lstrip(":, ")) for note in source.notes]
        refuse_files(bad, len(inputs))
        if len(name_of_modality) > 1:
            kinds = " and ".join(
                f"{name} holds {kind} data" for kind, name in name_of_modality.items()
            )
            raise FalconError(f"{kinds}. Score them apart; a sample sheet goes after --samples.")
        sheet = SampleTable(_all_samples(self.plates), _StackedColumns(sheets))
        super().__init__(listed((plate.name for plate in self.plates), 3), sheet, Notes())
        self.sizes = [len(plate.samples) for plate in self.plates]
        self._markers: list[Marker] = []
        self._said: set[tuple[str, str]] = set()
        self.note(said)

    def spans(self) -> Iterator[tuple[Plate, slice]]:
        """Each plate, and where its samples stand in the cohort."""
        start = 0
        for plate in self.plates:
            yield plate, slice(start, start := start + len(plate.samples))

    def note(self, said: Iterable[tuple[str, str]]) -> None:
        """Say once what was assumed about any number of plates."""
        names: defaultdict[str, list[str]] = defaultdict(list)
        for name, text in dict.fromkeys(said):
            if (name, text) not in self._said:
                self._said.add((name, text))
                names[text].append(name)
        self.notes.add(*(f"{listed(plates, 3)}: {text}" for text, plates in names.items()))

    def learn(self, markers: Sequence[Marker]) -> None:
        self._markers += markers

    def features(self) -> list[str]:
        each = self._each(lambda source: source.features())
        return list(dict.fromkeys(feature for features in each for feature in features))

    def load(self, wanted: Collection[str], declared: Declared) -> Matrix:
        self.check_room(len(wanted))
        return side_by_side(list(self._each(lambda source: source.load(wanted, declared))))

    def load_with_sums(
        self, wanted: Collection[str], declared: Declared, folds: Mapping[str, Fold]
    ) -> Matrix:
        """In two passes, since an empty cell counts as its CpG's mean over all the plates."""
        self.check_room(len(wanted))
        folds = {**folds, "": (stand_ins := self._cohort_means(declared))}
        parts = list(self._each(lambda source: source.load_with_sums(wanted, declared, folds)))
        folded = {name: np.hstack([part.folded[name] for part in parts]) for name in folds}
        own = Moments(*np.hstack([astuple(part.moments) for part in parts if part.moments]))
        of_gaps = stand_ins.masses.sum(axis=0)[:, None] - folded.pop("")[1:]
        return evolve(side_by_side(parts), moments=own.with_gaps(of_gaps), folded=folded)

    def survey(self, surveys: Sequence[Survey], declared: Declared) -> dict[str, Any]:
        parts = list(self._each(lambda source: source.survey(surveys, declared)))
        return dict(end_to_end(parts, self.sizes))

    def _each(self, read: Callable[[Source], T]) -> Iterator[T]:
        said = []
        for done, plate in enumerate(self.plates, 1):
            with collecting_warnings() as notes, progress.listening(None):
                (source := plate.open()).learn(self._markers)
                found = read(source)
            said += plate.told(notes)
            progress.report("Reading files", done, len(self.plates))
            yield found
        self.note(said)

    def _cohort_means(self, declared: Declared) -> Fold:
        """Every CpG that is observed anywhere, with the masses 1, its mean and its mean squared."""
        row_of: dict[str, int] = {}
        totals = np.zeros((2, 0))
        for cpgs, sums in self._each(lambda source: _row_sums(source, declared)):
            rows = [row_of.setdefault(cpg, len(row_of)) for cpg in cpgs]
            totals = np.pad(totals, [(0, 0), (0, len(row_of) - totals.shape[1])])
            totals[:, rows] += sums
        means = totals[1] / np.maximum(totals[0], 1)
        masses = np.column_stack([np.sign(totals[0]), means, means**2])
        return Fold(list(row_of), np.zeros(len(means)), masses)


def _row_sums(source: Source, declared: Declared) -> tuple[list[str], Floats]:
    """Every CpG, with the count and the sum of its observed cells."""
    cpgs, sums = list[str](), []
    for block in source.blocks(None, declared):
        cpgs += block.features
        sums.append([(~np.isnan(block.values)).sum(axis=1), np.nansum(block.values, axis=1)])
    return cpgs, np.hstack(sums)


def refuse_files(bad: Sequence[tuple[str, str]], total: int, remedy: str = "") -> None:
    """Name every bad file with its fault, so that all can be mended before the next run."""
    if bad:
        lines = [f"{len(bad):,} of {counted(total, 'file')} could not be read."]
        lines += [f"{name}: {why}" for name, why in bad[:MOST_NAMED]]
        if rest := [name for name, _ in bad[MOST_NAMED:]]:
            lines.append(f"The others are {', '.join(rest)}.")
        raise FalconError("\n".join([*lines, remedy]).strip())


def side_by_side(parts: list[Matrix]) -> Matrix:
    """The plates' matrices as one, emptying `parts`. A feature that a plate lacks is NaN there."""
    sizes = [part.values.shape[1] for part in parts]
    features = list(dict.fromkeys(feature for part in parts for feature in part.features))
    # Samples lie contiguously, so that memory is taken only as fast as the parts give it up.
    whole = Matrix(features, np.empty((len(features), sum(sizes)), order="F"))
    platforms = {part.platform for part in parts}
    whole.platform = platforms.pop() if len(platforms) == 1 else ""
    whole.unusable = end_to_end([part.unusable for part in parts], sizes)
    whole.refused = {name: why for part in parts for name, why in part.refused.items()}
    whole.flags = end_to_end([part.flags for part in parts], sizes)
    whole.rejected = end_to_end([part.rejected for part in parts], sizes)
    start = 0
    for size in sizes:
        part = parts.pop(0)
        whole.values[:, start : (start := start + size)] = part.take(part.rows(features)).T
    return whole


def _all_samples(plates: Sequence[Plate]) -> list[str]:
    plate_of: dict[str, Plate] = {}
    for plate in plates:
        if twice := [id for id in plate.samples if id in plate_of]:
            raise FalconError(
                f"{plate.name} repeats {counted(len(twice), 'sample id')} of "
                f"{plate_of[twice[0]].name}: {listed(twice)}. A duplicated id is refused: "
                "give each sample, and each replicate, an id of its own."
            )
        plate_of |= dict.fromkeys(plate.samples, plate)
    return list(plate_of)


class _StackedColumns(Mapping[str, Column]):
    """The columns that the inputs themselves carry, each read when it is asked for.

    One plate's "Sex" and another's "gender" are one column, "sex".
    """

    def __init__(self, sheets: Sequence[SampleTable]) -> None:
        self._sheets = sheets
        groups: dict[tuple[str, str], dict[int, str]] = {}
        for number, sheet in enumerate(sheets):
            meanings = {name: covariate_of(name) or name.lower() for name in sheet}
            counts = Counter(meanings.values())
            for name, meaning in meanings.items():
                groups.setdefault((meaning, name if counts[meaning] > 1 else ""), {})[number] = name
        # By column of the cohort: its name in each sheet that has it, by the sheet's number.
        self._names: dict[str, dict[int, str]] = {}
        for (meaning, _), own in groups.items():
            first, *others = dict.fromkeys(own.values())
            common = meaning if others and meaning in NAMES else first
            self._names.setdefault(common, {}).update(own)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __getitem__(self, name: str) -> Column:
        parts: list[Column] = [np.full(len(sheet.ids), np.nan) for sheet in self._sheets]
        for number, own in self._names[name].items():
            sheet = self._sheets[number]
            parts[number] = sheet[own]
            if own != name and _is_flag(own):
                is_female = female(sheet.like({own: sheet[own]}))
                parts[number] = np.select([is_female == 1, is_female == 0], ["F", "M"], "")
        return np.concatenate(parts, dtype=None if all(map(is_numeric, parts)) else object)


def _is_flag(name: str) -> bool:
    """Whether the name says what 1 and 0 mean in its column, as "is_female" does."""
    return covariate_of(name) == "sex" and "male" in name.lower()
