"""Numbers held as text: SQL that reads them, and that recognises those written another way."""

import re

_MISSING_MARKERS = "'', '-', '--', '.', '?', 'na', 'n/a', 'n.a.', 'nan', 'null', 'none', 'missing', '\\n'"

_GAP = "[ \u00a0\u202f]*"
_SIGN_OR_UNIT = "[-+\u2212\u2013()$€£¥%\\x27]"
_GROUPED_DIGITS = "\\d{1,3}(?:[,. \\x27\u2019\u00a0\u202f]\\d{2,3})*[,. \\x27\u2019\u00a0\u202f]\\d{3}"
_DIGITS = f"(?:(?:{_GROUPED_DIGITS}|\\d+)(?:[.,]\\d+)?|,\\d+)(?:[eEdD][-+]?\\d+)?"
_FORMATTED_NUMBER = f"{_GAP}(?:{_SIGN_OR_UNIT}{_GAP})*{_DIGITS}(?:{_GAP}{_SIGN_OR_UNIT})*{_GAP}"


def as_number(column: str) -> str:
    """SQL for the value as a double, or NULL."""
    # DuckDB would read a code such as 2024_01 as 202401.
    return f"CASE WHEN NOT contains({column}, '_') THEN TRY_CAST({column} AS DOUBLE) END"


def is_filled(column: str) -> str:
    """SQL for whether there is a value, other than a marker such as n/a or a spreadsheet's #DIV/0!."""
    marker = f"lower(trim({column})) IN ({_MISSING_MARKERS})"
    return f"NOT ({marker} OR regexp_full_match({column}, '#[A-Z/0]+[!?]|#N/A'))"


def is_meant_as_number(column: str) -> str:
    """SQL for whether a person would call the value a number: 1.5, but also 1,5 or $1,500 or 15%."""
    is_number = f"{as_number(column)} IS NOT NULL OR regexp_full_match({column}, '{_FORMATTED_NUMBER}')"
    # Most text starts with a letter, and that is far quicker to see than a failed cast.
    return f"CASE WHEN {column} >= 'A' AND {column} < '~' THEN false ELSE {is_number} END"


def looks_like_number(text: str) -> bool:
    """`is_meant_as_number` for one value in Python."""
    try:
        float(text)
    except ValueError:
        return re.fullmatch(_FORMATTED_NUMBER, text) is not None
    return "_" not in text
