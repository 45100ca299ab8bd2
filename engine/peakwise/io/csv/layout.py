"""Where the table in a CSV file starts and what its columns are called, told from its first lines."""

import re
from dataclasses import dataclass, replace

from peakwise.io.csv.dialect import (
    USUAL_SEPARATORS,
    Dialect,
    Row,
    detect_dialect,
    is_double_spaced,
    table_width,
)
from peakwise.io.csv.errors import ENCODING_ADVICE, OPEN_QUOTE
from peakwise.io.csv.sample import Sample
from peakwise.io.errors import DataError
from peakwise.io.read_options import ReadOptions
from peakwise.io.table import numbered_names
from peakwise.io.text_numbers import looks_like_number

COMMENT = re.compile(r"#(?! of )[ #\r\n]|//|```")
_SEPARATOR_LINE = re.compile(r'"?sep=([\t -~])"?[\s,;]*', re.IGNORECASE)
_JSON_OBJECT = re.compile(r'\{\s*"[^"]*"\s*:.*\}\s*')
_MOST_LINES, _FEWEST_LINES, _SAMPLE_CHARACTERS = 200, 20, 1 << 18


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    names: list[str]
    n_lines_above: int  # of the data, with the header and whatever else is there
    is_plain: bool  # whether DuckDB could read its first lines as they are
    line_end: str
    first_rows: list[Row]
    numeric: list[int]  # the columns that seem to hold numbers
    decimal: str | None  # as the user gave it
    notes: list[str]
    has_gaps: bool  # whether an empty line is a missing value, as in a single column of a spreadsheet
    needs_byte_order_mark: bool = False  # for Excel to take a copy for UTF-8

    @property
    def n_columns(self) -> int:
        return len(self.names)


def detect_layout(lines: list[str], options: ReadOptions, usual_separator: str) -> Layout:
    """`lines` are the first after those that `options` skips."""
    skipped, may_have_title = options.skip or 0, options.skip is None
    if declared := lines and _SEPARATOR_LINE.fullmatch(lines[0]):
        options, lines = replace(options, separator=options.separator or declared[1]), ["\n", *lines[1:]]
    if lines and "\0" in lines[0]:
        raise DataError(f"line {skipped + 1:,} is not UTF-8 text; {ENCODING_ADVICE}")
    if lines and not options.separator and _JSON_OBJECT.fullmatch(lines[0]):
        raise DataError(
            f"line {skipped + 1:,} is JSON, not CSV. JSON Lines are read only from a file named .jsonl; "
            f"pass --skip {skipped + 1} if a table follows"
        )
    filled = [at for at, line in enumerate(lines) if line.strip(" \t,;\r\n")]
    start = next((at for at in filled if not (may_have_title and COMMENT.match(lines[at]))), None)
    if start is None:
        comments = "it has only comments, or too many to search; --skip N passes over N lines"
        raise DataError(
            comments if filled else "it has no rows below those skipped" if skipped else "it is empty"
        )
    n_lines = min(max(_SAMPLE_CHARACTERS // max(map(len, lines)), _FEWEST_LINES), _MOST_LINES)
    sample, first_line = lines[start : start + n_lines], skipped + start + 1
    dialect, rows = detect_dialect(sample, first_line, options, usual_separator)
    if not rows:
        raise DataError("it is empty")
    table = Sample(rows, table_width(rows) if may_have_title else len(rows[0].cells))
    first = table.first_below_titles() if may_have_title else rows[0]
    titles = [row for at in filled if at < start for row in dialect.split([lines[at]], skipped + at + 1)]
    titles += rows[: rows.index(first)]

    header, notes = _find_header(table, first, titles, dialect, options)
    if titles := [row for row in titles if not header or row.line < header.line]:
        notes.append(f"the table starts at {header or first}; what is above is left out (--skip 0 reads it)")
    last_above = header
    body = [row for row in rows if row.line >= first.line and row is not header]
    if header and body and (table.holds_units(body[0]) if options.units is None else options.units):
        last_above = body.pop(0)
        notes.append(f"{last_above} is left out as a row of units (--no-units reads it)")
    elif header and body and may_have_title and not table.numeric and table.could_be_names(body[0]):
        notes.append(f"{body[0]} is like no other; if it holds the names, pass --skip {body[0].line - 1}")
    if not options.separator:
        notes += _note_separator(dialect, table, sample)
    n_above = last_above.last_line if last_above else first.line - 1
    return Layout(
        dialect,
        _names(header, dialect) if header else numbered_names(table.width),
        n_above,
        is_plain=n_above == (header is first) and dialect.separator != " " and not first.text.endswith("\r"),
        line_end="\r\n" if first.text.endswith("\r\n") else "\n",
        first_rows=[row for row in body if len(row.cells) == table.width],
        numeric=table.numeric,
        decimal=options.decimal,
        notes=notes,
        has_gaps=table.width == 1 and not is_double_spaced(rows[rows.index(first) :]),
    )


def _note_separator(dialect: Dialect, table: Sample, lines: list[str]) -> list[str]:
    """Where the characters between columns could as well be within values, or the other way round."""
    if dialect.separator == " " and len(table.numeric) == table.width:
        return []
    if dialect.separator not in USUAL_SEPARATORS:
        return [f"lines are divided at {dialect.separator!r} (--separator comma keeps them whole)"]
    n_words = {len(line.split()) for line in lines[len(lines) // 2 :]} - {0}
    if table.width == 1 and not table.numeric and len(n_words) == 1 and n_words != {1}:
        return ["each line is read as one value (--separator space divides it)"]
    return []


def _find_header(
    table: Sample, first: Row, titles: list[Row], dialect: Dialect, options: ReadOptions
) -> tuple[Row | None, list[str]]:
    """With any note on it."""
    has_names = table.holds_names(first)
    if titles and not has_names and options.header is not False:
        # NumPy writes names as a comment.
        above = titles[-1]
        for row in [*dialect.split([re.sub("^#+ ", "", above.text)], above.line), above]:
            if (len(row.cells) != table.width or all(row.cells)) and (header := table.as_header(row)):
                return header, []
    if titles and not (has_names and table.could_be_names(first)) and _may_belong(titles[-1], first):
        raise DataError(
            f"{first} has {len(first.cells)} fields, but {titles[-1]} has {len(titles[-1].cells)}. Pass "
            f"--skip {first.line - 1} if the table starts at the later one, or --separator if that is not "
            f"{dialect.separator!r}; put quotes around values that hold the separator"
        )
    if options.header is not None:
        return first if options.header else None, []
    if has_names is None:
        raise DataError(
            f"cannot tell whether {first} holds column names or data. Pass --header or --no-header, "
            "or --skip N if the table starts further down"
        )
    return (first, []) if has_names else (None, [f"{first} is read as data (--header reads it as names)"])


def _may_belong(above: Row, first: Row) -> bool:
    """Whether what seems a title could as well be a faulty row of the table."""
    if COMMENT.match(above.text) or len(above.cells) == len(first.cells):
        return False
    return (not first.is_apart_from(above) and len(above.filled) > 1) or all(
        map(looks_like_number, above.filled)
    )


def _names(header: Row, dialect: Dialect) -> list[str]:
    """With their outer spaces, where those are surely part of them."""
    text = header.text.rstrip("\r\n")
    opening, rest = dialect.quote_patterns()
    # Python's reader is lenient: it would take rows for a part of a name.
    unquoted = re.sub(
        opening + rest + rb"(?= *(?:%b|$))" % re.escape(dialect.separator).encode(), b"", text.encode()
    )
    if dialect.separator != " " and re.search(opening, unquoted):
        raise DataError(f"{header} {OPEN_QUOTE}")
    spaced = text.split(dialect.separator)
    return spaced if [name.strip() for name in spaced] == header.cells else header.cells
