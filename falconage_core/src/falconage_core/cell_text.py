"""What the text of one cell means."""

import re

_WORDS = ("NA", "NaN", "NULL", "N/A", "#N/A", "None", "<NA>")
MISSING = frozenset(
    {"", ".", *(form for w in _WORDS for form in (w, w.lower(), w.upper(), w.title()))}
)
_NUMBER = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|inf(inity)?)", re.IGNORECASE)


def is_missing(cell: object) -> bool:
    return cell is None or str(cell).strip() in MISSING


def is_number(cell: str) -> bool:
    """With either decimal mark."""
    return _NUMBER.fullmatch(cell.strip()) is not None


def number(cell: object) -> float | None:
    """A matrix's cell as a number, NaN if it is missing, and None if it is anything else."""
    if isinstance(cell, float):
        return cell
    text = str(cell).strip()
    if cell is None or text in MISSING:
        return float("nan")
    # No value of a matrix reaches a thousand, so a comma can only be a decimal mark.
    text = text.removesuffix("%").replace(",", ".").replace("\N{MINUS SIGN}", "-")
    try:
        return None if "_" in text else float(text)
    except ValueError:
        return None
