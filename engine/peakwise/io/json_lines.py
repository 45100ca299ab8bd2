"""JSON Lines: an object on each line. Values are read as text, so that none changes on its way through."""

import copy
import gzip
import io
import json
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from peakwise.io.database import literal_pattern
from peakwise.io.errors import DataError, quoted
from peakwise.io.formats import Format
from peakwise.io.sql_table import MOSTLY_NUMBERS, NUMBERS_AS_TEXT, SqlTable
from peakwise.io.table import Table

_MOST_KEYS, _SAMPLE_ROWS, _CHUNK_BYTES = 10_000, 200, 32 << 20
_WHOLE, _NUMBERS, _NESTED = {"BIGINT", "UBIGINT"}, {"BIGINT", "UBIGINT", "DOUBLE"}, {"ARRAY", "OBJECT"}
_DESCRIPTIONS = {"VARCHAR": "text", "BOOLEAN": "true or false", "ARRAY": "list values", "OBJECT": "objects"}
_IS_OBJECT = "coalesce(starts_with(line, '{'), false)"


class JsonLinesTable(SqlTable):
    """Each key that any line has is a column. The view `lines` has the lines as they stand."""

    def __init__(self, path: Path, connection: duckdb.DuckDBPyConnection, file_format: Format) -> None:
        self.path, self.connection, self._format = path, connection, file_format
        self.first_row = self._lines_left_out = 0
        try:
            with self._open() as file:
                file.seek(0, io.SEEK_END)  # verifies a gzip file's checksum, which DuckDB ignores
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise DataError(f"cannot read {path}: it is not a whole gzip file ({error})") from error
        self._read_lines(path, file_format.compression)
        n_rows, kinds = self._survey()
        self._keys, self._kinds = list(kinds), list(kinds.values())
        super().__init__(path, self._keys, connection, self._parse_lines(), [path])
        self._n_rows, self._arrays_view = n_rows, "parsed"
        self.find_vectors([column for column in self._lists() if self._lists_numbers(column)])

    def _chunks(self, n_rows: int) -> Iterator[Table]:
        chunk = copy.copy(self)
        chunk.connection = self._connect_again()
        with self._open() as file, TemporaryDirectory(prefix="peakwise-") as folder:
            (block := Path(folder, "block")).touch()
            with self.reading():
                chunk._read_lines(block, "none")
                chunk._parse_lines().create_view("source")
            while lines := file.readlines(_CHUNK_BYTES):
                lines = list(filter(_is_row, lines))
                for start in range(0, len(lines), n_rows):
                    block.write_bytes(b"".join(lines[start : start + n_rows]))
                    chunk._n_rows = min(n_rows, len(lines) - start)
                    yield chunk

    def row_name(self, row: int) -> str:
        return f"line {self._find_line(row)[0]:,}"

    def non_numeric(self, columns: Sequence[int]) -> dict[int, str]:
        """Text among numbers is an error on loading, and no reason to leave the column out."""
        stored = [column for column in columns if column < self.n_stored]
        doubtful = [c for c in stored if not 0 < 2 * self._n_numbers(c) >= self._kinds[c].total()]
        texts = [column for column in doubtful if self._kinds[column]["VARCHAR"]]
        mixed = self._aggregate([column for column in texts if self._n_numbers(column)], MOSTLY_NUMBERS)
        numeric = {column for column, is_numeric in mixed.items() if is_numeric}
        in_quotes = self._numbers_in_text([column for column in texts if column not in mixed])
        # Some programs quote every number. From any other, whole numbers in quotes are codes.
        if any(in_quotes.values()) or not any(map(self._n_numbers, range(self.n_stored))):
            numeric |= set(in_quotes)
        others = [column for column in doubtful if column not in numeric]
        return {c: NUMBERS_AS_TEXT if c in in_quotes else self._describe(c) for c in others}

    def typed(self, columns: Sequence[int], rows: str = "source") -> dict[int, str]:
        """What no one type would hold unchanged stays text."""
        types = {
            column: "JSON" for column, kinds in enumerate(self._kinds) if kinds and set(kinds) <= _NESTED
        }
        numeric = [column for column, kinds in enumerate(self._kinds) if kinds and set(kinds) <= _NUMBERS]
        has_long = r"bool_or(regexp_full_match(cell, '-?\d{16,}'))"
        fits = [f"bool_and(TRY_CAST(cell AS {name}) IS NOT NULL)" for name in ("BIGINT", "UBIGINT")]
        found = self._aggregate(numeric, f"[{has_long}, {', '.join(fits)}]", rows)
        for column, (is_long, is_signed, is_unsigned) in found.items():
            if set(self._kinds[column]) <= _WHOLE and (is_signed or is_unsigned):
                types[column] = "BIGINT" if is_signed else "UBIGINT"
            elif not is_long:
                types[column] = "DOUBLE"
        casts = {column: f"c{column}::{name}" for column, name in types.items()}
        return casts | super().typed(columns, rows)

    def _open(self) -> io.BufferedReader:
        is_packed = self._format.compression == "gzip"
        return io.BufferedReader(gzip.open(self.path)) if is_packed else self.path.open("rb")

    def _read_lines(self, file: Path, compression: str) -> None:
        # A malformed line is NULL. DuckDB's own error would give a wrong line number.
        self.connection.execute("SET VARIABLE file = ?", [literal_pattern(file)])
        self.connection.execute(
            f"""CREATE VIEW lines AS SELECT json AS line FROM read_ndjson_objects(getvariable('file'),
            compression = '{compression}', ignore_errors = true, hive_partitioning = false)"""
        )

    def _survey(self) -> tuple[int, dict[str, Counter[str]]]:
        """The number of rows, and for each key how often it has each type of value."""
        # Each line gives its keys, and then one entry with no key, which says whether it is an object.
        counts = self.fetch(
            f"""SELECT key, kind, count(*) FROM (
                SELECT unnest(json_keys(line)) AS key,
                unnest(list_append(json_type(line, '$.*'), {_IS_OBJECT}::VARCHAR)) AS kind FROM lines
            ) GROUP BY ALL ORDER BY key NULLS FIRST, kind LIMIT {8 * _MOST_KEYS + 8}"""
        )
        if counts and counts[0][1] == "false":
            advice = "JSON Lines is UTF-8 text with one whole object on each line, and no comma after it"
            raise DataError(f"{self._first_line_where(f'NOT {_IS_OBJECT}')} is not a JSON object. {advice}")
        if len(counts) < 2:
            raise DataError(f"{self.path} has no {'columns' if counts else 'rows'}")
        early = self.fetch(f"SELECT json_keys(line) FROM (FROM lines LIMIT {_SAMPLE_ROWS})")
        kinds: dict[str, Counter[str]] = {key: Counter() for (keys,) in early for key in keys}
        for key, kind, count in counts[1:]:
            kinds.setdefault(key, Counter())[kind] = count
        if len(kinds) > _MOST_KEYS:
            raise DataError(f"{self.path} has more than {_MOST_KEYS:,} different keys; each is a column")
        n_rows = counts[0][2]
        if any(each.total() > n_rows for each in kinds.values()):
            line = self._first_line_where("list_unique(json_keys(line)) < len(json_keys(line))")
            raise DataError(f"{line} has a key twice; remove one")
        return n_rows, {key: each - Counter(NULL=n_rows) for key, each in kinds.items()}

    def _first_line_where(self, condition: str) -> str:
        numbered = "(SELECT row_number() OVER () - 1 AS row, line FROM lines)"
        number, line = self._find_line(
            self.fetch(f"SELECT row FROM {numbered} WHERE {condition} LIMIT 1")[0][0]
        )
        return f"{self.path}, line {number:,} ({quoted(line.strip().decode(errors='replace'))})"

    def _find_line(self, row: int) -> tuple[int, bytes]:
        with self._open() as file:
            rows = ((number, line) for number, line in enumerate(file, start=1) if _is_row(line))
            return next(islice(rows, self.first_row + row, None))

    def _parse_lines(self) -> duckdb.DuckDBPyRelation:
        """Defines `parsed`, which beside c0, c1, ... has any list as numbers. Keys travel as variables."""
        keys, lists = self._keys, self._lists()
        types = ["BOOLEAN" if set(kinds) == {"BOOLEAN"} else "VARCHAR" for kinds in self._kinds]
        # One call parses a line for all keys that a struct can have. A long list is not made text unasked.
        uses = Counter(key.lower() for key in keys)
        plain = {column for column, key in enumerate(keys) if key and uses[key.lower()] == 1}
        together = sorted(plain - set(lists))
        shapes = [{keys[column]: types[column] for column in together} or {"none": "VARCHAR"}]
        cells = {f"c{c}": f"struct_extract_at(fields, {place})" for place, c in enumerate(together, start=1)}
        pointers = []

        def alone(column: int, sql_type: str) -> str:
            if column in plain:
                shapes.append({keys[column]: sql_type})
                return f"struct_extract_at(from_json(line, getvariable('shapes')[{len(shapes)}]), 1)"
            pointers.append("/" + keys[column].replace("~", "~0").replace("/", "~1"))
            return f"TRY_CAST(line ->> getvariable('pointers')[{len(pointers)}] AS {sql_type})"

        cells |= {f"c{c}": alone(c, types[c]) for c in range(len(keys)) if f"c{c}" not in cells}
        cells |= {f"v{column}": alone(column, "DOUBLE[]") for column in lists}
        self.connection.execute("SET VARIABLE shapes = ?", [list(map(json.dumps, shapes))])
        self.connection.execute("SET VARIABLE pointers = ?", [pointers])
        self.connection.execute(
            f"""CREATE VIEW parsed AS SELECT {", ".join(f"{sql} AS {name}" for name, sql in cells.items())}
            FROM (SELECT line, from_json(line, getvariable('shapes')[1]) AS fields FROM lines)"""
        )
        return self.connection.sql(f"SELECT {', '.join(f'c{c}' for c in range(len(keys)))} FROM parsed")

    def _lists(self) -> list[int]:
        return [column for column, kinds in enumerate(self._kinds) if 2 * kinds["ARRAY"] > kinds.total()]

    def _lists_numbers(self, column: int) -> bool:
        firsts = f"(SELECT c{column} AS cell FROM source WHERE cell LIKE '[_%]' LIMIT {_SAMPLE_ROWS})"
        return bool(
            self.fetch(rf"SELECT avg(regexp_matches(cell, '^\[ *-?\d')::INT) > 0.5 FROM {firsts}")[0][0]
        )

    def _items(self, column: int) -> str:
        return f"v{column}"

    def _n_numbers(self, column: int) -> int:
        return sum(self._kinds[column][kind] for kind in _NUMBERS)

    def _describe(self, column: int) -> str:
        kinds = [kind for kind, _ in self._kinds[column].most_common() if kind in _DESCRIPTIONS]
        return self._list_descriptions.get(column) or (_DESCRIPTIONS[kinds[0]] if kinds else "empty")


def _is_row(line: bytes) -> bool:
    return bool(line.removeprefix(b"\xef\xbb\xbf").strip())
