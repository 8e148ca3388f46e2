"""Age, sex and tissue, found in a sheet under their usual names and spellings."""

import re
from collections.abc import Mapping

import numpy as np

from falconage_core.arrays import Column, Floats
from falconage_core.cell_text import is_missing
from falconage_core.errors import FalconError, counted, listed, warn
from falconage_core.samples import SampleTable, is_numeric
from falconage_core.tissues import tissue_of

NAMES = {
    "age": r"(chronological|chron|donor|subject|patient)?age"
    r"(at(blooddraw|draw|sampling|collection|samplecollection))?(in)?(y|yrs?|years?)?",
    "sex": r"(biological|reported)?sex(mf|fm)?|gender(mf|fm)?|(is)?female|(is)?male",
    "tissue": r"tissue(type)?|sampletissue|organismpart",
}
_WOMEN = "f w female females fem woman women girl weiblich femme féminin femenino mujer vrouw xx"
_MEN = "m male males man men boy männlich homme masculin masculino hombre xy"
FEMALE = dict.fromkeys(_WOMEN.split(), 1.0) | dict.fromkeys(_MEN.split(), 0.0)
UNKNOWN_SEX = {"u", "unk", "unknown", "other", "?", "-", "--", "missing", "undetermined"} | {
    f"not {word}" for word in ("available", "reported", "known", "specified", "collected")
}
# "57 years" and "57y" are as plain as 57.
_YEARS = re.compile(r"(?<=\d)\s*(y|yo|yrs?|years?)(\s+old)?\.?$", re.IGNORECASE)
_UNIT = re.compile(r"(?<=.)[(\[][^(\[]*[)\]]$")
OLDEST = 125

SexCodes = str | Mapping[str, str] | Mapping[int, str] | None


def _plain(name: str) -> str:
    # GEOquery ends a characteristic in ":ch1", and ArrayExpress wraps it in "Characteristics[]".
    bare = re.sub(r"^characteristics\W*(?=[a-z])|[:._]ch1$", "", name.lower())
    return re.sub(r"[\W_]+", "", bare)


def covariate_of(name: str) -> str | None:
    """ "age", "sex" or "tissue", if that is what a column called `name` holds."""
    plain = _plain(name)
    return next((kind for kind, form in NAMES.items() if re.fullmatch(form, plain)), None)


def is_covariate(name: str) -> bool:
    return covariate_of(name) is not None


def find_column(sheet: SampleTable, name: str) -> str | None:
    """The column meant by `name`: in any letter case, and "gender" for "sex"."""
    if name in sheet and name not in NAMES:
        return name
    pattern = NAMES.get(name.lower(), re.escape(_plain(name)))
    found = [column for column in sheet if re.fullmatch(pattern, _plain(column))]
    if len(found) > 1:
        raise FalconError(
            f"The columns {listed(map(repr, found))} could each be the {name}. Keep only one."
        )
    return found[0] if found else None


def need_column(sheet: SampleTable, name: str) -> str:
    """As `find_column`, but refusing a sheet without it. "bmi" may be "bmi (kg/m2)"."""
    if column := find_column(sheet, name):
        return column
    with_unit = [column for column in sheet if _plain(_UNIT.sub("", column)) == _plain(name)]
    if len(with_unit) == 1 and name.lower() not in NAMES:  # "age (months)" is not the age
        return with_unit[0]
    if not sheet:
        raise FalconError(f"No sample sheet gives the {name}. Add one with --samples.")
    remedy = f" Add one named {name}, or a row in a list of lab results." * (name in ("age", "sex"))
    raise FalconError(f"There is no {name} column; found: {listed(sheet, 12)}.{remedy}")


def numbers(sheet: SampleTable, column: str) -> Floats:
    """A column that must be numeric."""
    values = sheet[column]
    if is_numeric(values):
        return values.astype(float)
    parsed = np.full(len(values), np.nan)
    for row, cell in enumerate(values):
        try:
            parsed[row] = np.nan if is_missing(cell) else float(cell)
        except (TypeError, ValueError):
            raise FalconError(
                f"The {column} of sample {sheet.ids[row]} is {cell!r}. "
                "Write a plain number, or leave the cell empty."
            ) from None
    return parsed


def age(sheet: SampleTable, name: str = "age") -> Floats:
    """Age in years, NaN where unknown. A fetus's is negative."""
    column = need_column(sheet, name)
    if not is_numeric(sheet[column]):
        cells = [_YEARS.sub("", cell) if isinstance(cell, str) else cell for cell in sheet[column]]
        sheet = sheet.like({column: np.array(cells, dtype=object)})
    years = numbers(sheet, column)
    if (impossible := np.flatnonzero((years < -1) | (years > OLDEST))).size:
        row = impossible[0]
        raise FalconError(
            f"The age of sample {sheet.ids[row]} is {years[row]:g}. "
            "Give ages in years, and leave unknown ones empty."
        )
    return years


def female(sheet: SampleTable, codes: SexCodes = None) -> Floats:
    """1 for female, 0 for male, NaN where unknown. Numeric codes are never guessed."""
    column = need_column(sheet, "sex")
    meanings = FEMALE | dict.fromkeys(UNKNOWN_SEX, np.nan)
    if (flag := _plain(column).removeprefix("is")) in FEMALE:
        meanings |= dict.fromkeys(("1", "true", "yes", "y"), FEMALE[flag])
        meanings |= dict.fromkeys(("0", "false", "no", "n"), 1 - FEMALE[flag])
        if "t" in _distinct(sheet[column])[0]:
            meanings |= {"t": FEMALE[flag], "f": 1 - FEMALE[flag]}  # R's T and F
    else:
        meanings |= parse_sex_codes(codes)
    cells, positions = _distinct(sheet[column])
    if strange := [cell for cell in cells if cell and cell not in meanings]:
        raise FalconError(
            f"The column {column!r} holds {listed(strange)}. Numeric and other sex codes are never "
            "guessed: state them, as in --sex-codes 1=male,2=female, or write F and M."
        )
    return np.array([meanings.get(cell, np.nan) for cell in cells])[positions]


def parse_sex_codes(codes: SexCodes) -> dict[str, float]:
    """From "1=male,2=female,0=unknown", or the same as a mapping."""
    if isinstance(codes, str):
        pairs = [pair.partition("=")[::2] for pair in codes.split(",")]
    elif codes is None or hasattr(codes, "items"):
        pairs = [] if codes is None else [(str(code), sex) for code, sex in codes.items()]
    else:
        pairs = [("", "")]  # refused below
    meanings = {_spelling(code): _spelling(sex) for code, sex in pairs}
    if len(meanings) < len(pairs) or not set(meanings.values()) <= FEMALE.keys() | UNKNOWN_SEX:
        raise FalconError(f"Write the sex codes as 1=male,2=female,0=unknown, not {codes!r}.")
    return {code: FEMALE.get(sex, np.nan) for code, sex in meanings.items()}


def people(sheet: SampleTable, subject: str | None) -> Column:
    """Whose each sample is, as labels that do not depend on the samples' order."""
    labels = np.array([f"sample {id}" for id in sheet.ids], dtype=object)
    if subject:
        cells = sheet[need_column(sheet, subject)].tolist()
        known = [row for row, cell in enumerate(cells) if not is_missing(cell)]
        labels[known] = [f"subject {str(cells[row]).strip()}" for row in known]
        if unknown := len(cells) - len(known):
            warn(f"{counted(unknown, 'sample')} with no {subject}: each counts as one person.")
    return labels


def tissues(sheet: SampleTable) -> Column:
    """Each sample's tissue, "" where the sheet gives none."""
    if not (column := find_column(sheet, "tissue")):
        return np.full(len(sheet.ids), "", dtype=object)
    cells, positions = _distinct(sheet[column])
    return np.array([tissue_of(cell) for cell in cells], dtype=object)[positions]


def _distinct(column: Column) -> tuple[list[str], Column]:
    cells, positions = np.unique(
        column if is_numeric(column) else column.astype(str), return_inverse=True
    )
    return [_spelling(cell) for cell in cells.tolist()], positions


def _spelling(cell: object) -> str:
    return "" if is_missing(cell) else str(cell).strip().lower().removesuffix(".0")
