"""Numbers held as text: SQL that reads them, and that recognises those written another way."""

import re

_MISSING_MARKERS = (
    "",
    "-",
    "--",
    ".",
    "?",
    "na",
    "n/a",
    "n.a.",
    "nan",
    "<na>",
    "null",
    "none",
    "missing",
    "\\n",
)
_SPREADSHEET_ERROR = re.compile("#[A-Z/0]+[!?]|#N/A")

_SPACES, _MINUS = " \u00a0\u202f", "\u2212"
_GAP = f"[{_SPACES}]*"
_SIGN_OR_UNIT = f"[-+{_MINUS}\u2013()$€£¥%\\x27]"


def _digits(decimal: str, thousands: str) -> str:
    group = f"[{thousands}\\x27\u2019{_SPACES}]"
    grouped = f"[1-9][0-9]{{0,2}}(?:{group}[0-9]{{2,3}})*{group}[0-9]{{3}}"
    return f"(?:(?:{grouped}|[0-9]+)(?:[{decimal}][0-9]+)?|[{decimal}][0-9]+)"


# By decimal mark: the numbers that `as_formatted_number` reads.
NUMBER_PATTERNS = {
    decimal: f"{_GAP}[-+{_MINUS}]?{_digits(decimal, thousands)}(?:[eE][-+]?[0-9]+)?{_GAP}"
    for decimal, thousands in (".,", ",.")
}
_ANY_DIGITS = _digits(".,", ".,") + "(?:[eEdD][-+]?[0-9]+)?"
_ANY_NUMBER = f"{_GAP}(?:{_SIGN_OR_UNIT}{_GAP})*{_ANY_DIGITS}(?:{_GAP}{_SIGN_OR_UNIT})*{_GAP}"


def as_number(column: str) -> str:
    """SQL for the value as a double, or NULL."""
    # DuckDB would read a code such as 2024_01 as 202401.
    return f"CASE WHEN NOT contains({column}, '_') THEN TRY_CAST({column} AS DOUBLE) END"


def as_formatted_number(column: str, decimal: str) -> str:
    """The same for a column with this decimal mark, which may have thousands marks too."""
    thousands, quick = ",", as_number(column)
    if decimal == ",":
        thousands, is_simple = ".", f"NOT contains({column}, '.') AND NOT contains({column}, '_')"
        quick = f"CASE WHEN {is_simple} THEN TRY_CAST(replace({column}, ',', '.') AS DOUBLE) END"
    plain = f"translate({column}, '{decimal}{_MINUS}{thousands}''\u2019{_SPACES}', '.-')"
    is_number = f"regexp_full_match({column}, '{NUMBER_PATTERNS[decimal]}')"
    return f"coalesce({quick}, CASE WHEN {is_number} THEN TRY_CAST({plain} AS DOUBLE) END)"


def is_filled(column: str) -> str:
    """SQL for whether there is a value, other than a marker such as n/a or a spreadsheet's #DIV/0!."""
    markers = ", ".join(f"'{marker}'" for marker in _MISSING_MARKERS)
    is_error = f"regexp_full_match({column}, '{_SPREADSHEET_ERROR.pattern}')"
    return f"NOT (lower(trim({column})) IN ({markers}) OR {is_error})"


def is_marker(text: str) -> bool:
    """The opposite of `is_filled`, for one value in Python."""
    return text.strip().lower() in _MISSING_MARKERS or _SPREADSHEET_ERROR.fullmatch(text) is not None


def is_meant_as_number(column: str) -> str:
    """SQL for whether a person would call the value a number: 1.5, but also 1,5 or $1,500 or 15%."""
    is_number = f"{as_number(column)} IS NOT NULL OR regexp_full_match({column}, '{_ANY_NUMBER}')"
    # Most text starts with a letter, and that is far quicker to see than a failed cast.
    return f"CASE WHEN {column} >= 'A' AND {column} < '~' THEN false ELSE {is_number} END"


def looks_like_number(text: str) -> bool:
    """`is_meant_as_number` for one value in Python."""
    try:
        float(text)
    except ValueError:
        return re.fullmatch(_ANY_NUMBER, text) is not None
    return "_" not in text
