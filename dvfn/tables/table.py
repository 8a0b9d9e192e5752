"""A user's table in memory: its columns as text, numbers or paths, with each error's location."""

import dataclasses
import functools
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from jaxtyping import Float

from dvfn.errors import InputError
from dvfn.tables import numbers
from dvfn.tables.table_writer import unescape_cell

MISSING = ("", "n/a", "nan", "#n/a")  # NA is too, but only for numbers and paths: it can be a label
PLACEHOLDERS = (*MISSING, "na", "<na>", "none", "null", "nil", "unknown", "undefined", "missing")


@dataclasses.dataclass(frozen=True)
class Table:
    """A table that has been read.

    Attributes:
        path: Its file, to which the paths in it are relative.
        cells: Text by line number and normalized column name, with '' for a missing value. The
            floats of a data frame or of a wide table stay floats.
        headers: Each column's name as it was typed, by normalized name.
    """

    path: Path
    cells: pd.DataFrame
    headers: dict[str, str]

    def __contains__(self, column: str) -> bool:
        return normalize_name(column) in self.cells

    def format_location(self, line: int) -> str:
        """Return the file and the row, for a message."""
        return f"{self.path}, row {line}"

    def select_rows(self, mask: np.ndarray) -> Self:
        """Return the table of the rows where `mask` is true, with their line numbers."""
        return dataclasses.replace(self, cells=self.cells[mask])

    def get_text(self, column: str, required: bool = False) -> pd.Series:
        """Return a column's cells, all '' if it is absent. `required` refuses an empty cell."""
        if column not in self:
            cells = pd.Series("", self.cells.index, dtype=object)
        elif (cells := self.cells[normalize_name(column)]).dtype.kind == "f":
            cells = pd.Series(map(format_cell, cells.to_numpy()), cells.index, dtype=object)
        if required and (cells == "").any():
            location = self.format_location((cells == "").idxmax())
            raise InputError(f"{location}: '{column}' is empty. Fill it or delete the row.")
        return cells

    def get_identifiers(self, column: str, required: bool = False) -> pd.Series:
        """Return labels or ids, without the stray quotes that scripts leave around them."""
        return self.get_text(column, required).str.strip("'\" ")

    def join_identifiers(self, columns: str, required: bool = False) -> pd.Series:
        """Return the comma-separated `columns` joined with '_', and '' where one is missing."""
        names = [columns] if columns in self else columns.split(",")
        parts = pd.DataFrame({name: self.get_identifiers(name, required) for name in names})
        joined = pd.Series(map("_".join, parts.to_numpy()), parts.index, dtype=object)
        return joined.mask((parts == "").any(axis=1), "")

    def parse_numbers(self, column: str) -> pd.Series:
        """Return a column as floats, NaN where missing. Decimal commas are read if unambiguous."""
        cells = self._get_values(column)
        values = numbers.parse_decimals(cells)
        if (is_invalid := (cells != "") & ~np.isfinite(values)).any():
            line = is_invalid.idxmax()
            raise InputError(
                f"{self.format_location(line)}: '{column}' is '{cells[line]}', which is not a "
                "number. Write it like 12.5, with no unit."
            )
        self._check_commas(cells)
        return values

    def parse_matrix(self, columns: Sequence[str]) -> Float[np.ndarray, "rows columns"]:
        """Return many columns as float32. No value may be missing."""
        try:
            values = self.cells[list(columns)].to_numpy().astype(np.float32, order="C")
        except ValueError:  # decimal commas, or a cell to report
            values = np.stack([*map(self._parse_floats, columns)], axis=1, dtype=np.float32)
        if not np.isfinite(values).all():
            row, column = np.argwhere(~np.isfinite(values))[0].tolist()
            raise InputError(
                f"{self.format_location(self.cells.index[row])}: '{self.headers[columns[column]]}' "
                "is missing or not finite. Fill it in, or remove the row or the column."
            )
        return values

    def parse_paths(self, column: str, required: bool = False) -> dict[int, Path | None]:
        """Return a column of paths by line number, relative to the table, with None if missing."""
        cells = self._get_values(column, required).str.replace("\\", "/")
        return {
            line: self.path.parent / Path(cell).expanduser() if cell else None
            for line, cell in cells.items()
        }

    def _get_values(self, column: str, required: bool = False) -> pd.Series:
        cells = self.get_text(column, required)
        return cells if required else cells.mask(cells.str.upper() == "NA", "")

    def _parse_floats(self, column: str) -> pd.Series:
        cells = self.cells[column]
        return cells if cells.dtype.kind == "f" else self.parse_numbers(column)

    def _check_commas(self, cells: pd.Series) -> None:
        if not any("," in cell for cell in cells):
            return
        ambiguous = cells[numbers.find_ambiguous_commas(cells)]
        if ambiguous.empty or numbers.has_decimal_comma(cells):
            return
        if cells.str.contains(".", regex=False).any() or not self._has_decimal_comma:
            raise InputError(
                f"{self.format_location(ambiguous.index[0])}: the comma in '{ambiguous.iloc[0]}' "
                "could mark decimals or thousands. Use a decimal point and no thousands separator."
            )

    @functools.cached_property
    def _has_decimal_comma(self) -> bool:
        text = self.cells.select_dtypes(exclude="floating")
        return any(numbers.has_decimal_comma(text[name]) for name in text)


def normalize_name(name: str) -> str:
    """Return a header as it is matched: 'Trial Type' gives `trial_type`."""
    return re.sub(r"[\s_]+", "_", unicodedata.normalize("NFKC", clean_cell(name)).lower())


def unify_case(values: pd.Series) -> pd.Series:
    """Give values that differ only in case, spacing or a final period their commonest spelling."""
    counts = values.value_counts()
    keys = {value: normalize_name(value).rstrip(".") for value in counts.index}
    by_frequency = sorted(counts.index, key=lambda value: (counts[value], -len(value), value))
    spellings = {keys[value]: value for value in by_frequency}
    replacements = {value: spellings[keys[value]] for value in counts.index}
    return values.map(replacements).astype(object)


def is_placeholder(cells: pd.Series) -> pd.Series:
    """Return which cells stand for a missing id, as '', `none`, `unknown`, `-` and `?` do."""
    return cells.astype(str).str.lower().str.strip("-?.–—* ").isin(PLACEHOLDERS)


def format_cell(cell: object) -> str:
    """Return a cell of a data frame as it would be read from a file."""
    text = "" if cell is None or cell is pd.NA or cell is pd.NaT else str(cell).strip()
    text = text.removesuffix(".0") if isinstance(cell, float | np.floating) else text
    return "" if text.lower() in MISSING else text


def clean_cell(cell: str) -> str:
    """Return a cell of a file without its margins and its escape character."""
    return unescape_cell(cell.strip())
