"""Decides which columns of a table are features, from their names and all of their rows."""

import collections
import fnmatch
import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from dvfn.errors import InputError, format_suggestion
from dvfn.tables import columns, numbers
from dvfn.tables.table import Table, is_placeholder, normalize_name
from dvfn.tables.table_writer import MIN_WIDE_COLUMNS
from dvfn.voice.clips import FEATURE_PREFIX, MEASURED_COLUMNS
from dvfn.voice.yamnet import N_TAGS

FLAG = "--config.data.feature_columns"
MIN_COUNTER_ROWS = 10
MAX_RATING = 10
FIRST_TAG, LAST_TAG = "Speech", "Field recording"
_DECIMAL = re.compile(r"\s*-?\d+([.,]\d*|([.,]\d*)?[eE][-+]?\d+)\s*")
_DIGIT = re.compile(r"\s*-?\d\s*")
_FORMATTED_NUMBER = (  # with a unit, thousands separators or an accountant's sign
    r"[-+]?\d+([.,]\d+)? ?(k?hz|db\w*|ms|s|sec|st|%)|[-+]?\d+[.,]\d+ ?[a-z/]+"
    r"|-?[1-9]\d{0,2}([^\w-]\d{3})+([.,]\d+)?|\(\d[\d.,]*\)|\d[\d.,]*-"
)
_RATING_NAME = re.compile(
    r"(.*[\W_])?(valence|arousal|dominance|activation|potency|pleasantness|naturalness|"
    r"authenticity|genuineness|ratings?|rated|raters?|likert|agreement|votes?|emo(act|val|dom))"
    r"([\W_].*)?"
)
_METADATA_NAME = re.compile(
    r"(.*[\W_])?(age|take|trial|session|fold|split|year|date|timestamp|sample_?rate|"
    r"sampling_?rate|id)(_?(no|nr|num|number))?|unnamed:.*|index|idx|row|frame_?(time|index)"
)


class FeatureSelection(NamedTuple):
    """The normalized names of the features, and why each other numeric column is not one."""

    names: list[str]
    exclusions: dict[str, str]


def find_network_columns(headers: list[str]) -> list[str]:
    """Return the headers that name a network's outputs, if the table is one that `tag` wrote."""
    if FIRST_TAG in headers:
        tags = headers[headers.index(FIRST_TAG) :][:N_TAGS]
        if tags[-1] != LAST_TAG:  # reordered: `tag` writes all other names in lower case
            tags = [header for header in headers if header[:1].isupper()]
        if len(tags) == N_TAGS:
            return tags
    return [header for header in headers if FEATURE_PREFIX.match(header)]


def select_float_columns(
    headers: list[str], row: list[str], reserved: Collection[str]
) -> list[int]:
    """Return the indices of the columns of a wide table that need not be kept as text."""
    selected = set(find_network_columns(headers))
    if not selected and len(headers) >= MIN_WIDE_COLUMNS:
        decimals = {
            normalize_name(headers[i]): headers[i] for i in _find_decimals(row[: len(headers)])
        }
        text = {*reserved, *_explain_names(decimals), "label", "start", "end"}
        selected = {header for name, header in decimals.items() if name not in text}
    indices = [index for index, header in enumerate(headers) if header in selected]
    return indices if len(indices) >= MIN_WIDE_COLUMNS else []


def _find_decimals(row: list[str]) -> list[int]:
    """Return the indices of the decimals and of the digits between them, as 0.0 is saved as 0."""
    indices = {index for index, cell in enumerate(row) if _DECIMAL.fullmatch(cell)}
    span = range(min(indices, default=0), max(indices, default=-1) + 1)
    return [index for index in span if index in indices or _DIGIT.fullmatch(row[index])]


def match_patterns(patterns: str, names: list[str], source: object) -> tuple[list[str], set[str]]:
    """Return the `names` that `data.feature_columns` selects, and those that it names in full.

    A pattern that starts with '-' removes columns. If all do, they are removed from all `names`.
    """
    terms = [normalize_name(term) for term in patterns.split(",") if term.strip()]
    selected = set(names) if all(term.startswith("-") for term in terms) else set()
    for term in sorted(terms, key=lambda term: term.startswith("-")):
        pattern = term.removeprefix("-")
        matches = {pattern} if pattern in names else set(fnmatch.filter(names, pattern))
        if not matches:
            raise InputError(
                f"{source}: no column that could be a feature matches '{pattern}'."
                f"{format_suggestion(pattern, names)} Correct {FLAG}."
            )
        selected = selected | matches if term == pattern else selected - matches
    return [name for name in names if name in selected], selected & set(terms)


def select_features(
    table: Table, candidates: list[str], identifiers: pd.DataFrame, patterns: str
) -> FeatureSelection:
    """Return the numeric columns that describe the sound.

    A column that is numeric but for some cells or a unit is selected, so that parsing names it.

    Args:
        table: The table.
        candidates: The columns that have no other role.
        identifiers: `label` and `speaker` for each row, as far as they are known.
        patterns: `data.feature_columns`. What it selects is not excluded by its name, and what it
            names in full is not excluded at all.
    """
    selected, explicit = match_patterns(patterns, candidates, table.path)
    values = _parse_numeric_columns(table, selected)
    exclusions = _explain_values(values, identifiers, include_ratings=not patterns)
    if not patterns or patterns.lstrip().startswith("-"):
        exclusions |= _explain_names(values.columns)
    names = [
        name for name in selected if name in explicit or (name in values and name not in exclusions)
    ]
    return FeatureSelection(
        names, {name: exclusions[name] for name in exclusions.keys() - explicit}
    )


def _parse_numeric_columns(table: Table, names: list[str]) -> pd.DataFrame:
    """Return the columns most of whose values are numbers, with NaN for the other values."""
    cells = table.cells[names]
    floats, parsed = cells.select_dtypes("floating").dropna(axis=1, how="all"), {}
    for name, text in cells.select_dtypes(exclude="floating").items():
        values, is_given = numbers.parse_decimals(text), ~is_placeholder(text)
        is_formatted = text[values.isna()].str.lower().str.fullmatch(_FORMATTED_NUMBER)
        if values.notna().sum() + is_formatted.sum() > is_given.sum() / 2:
            parsed[name] = values
    return pd.concat([floats, pd.DataFrame(parsed, cells.index)], axis=1)


def _explain_names(names: Collection[str]) -> dict[str, str]:
    reasons = {name: "is named like metadata" for name in names if _METADATA_NAME.fullmatch(name)}
    for role in ("vocalizer", "sex", "label"):
        reasons |= dict.fromkeys(columns.find_similar_columns(role, names), "is named like an id")
    reasons |= {name: "is named like a rating" for name in names if _RATING_NAME.fullmatch(name)}
    return reasons | {name: "is tested on its own" for name in MEASURED_COLUMNS if name in names}


def _explain_values(
    values: pd.DataFrame, identifiers: pd.DataFrame, include_ratings: bool
) -> dict[str, str]:
    """Return why each column that is a code, a counter or a rating is not a feature."""
    matrix = np.nan_to_num(values.to_numpy(), nan=0, posinf=0, neginf=0)
    is_integer = (matrix == np.round(matrix)).all(axis=0)
    groups = {name: pd.factorize(identifiers[name])[0] for name in identifiers}
    reasons = {}
    for name in values.columns[is_integer]:
        column = values[name].to_numpy()
        if include_ratings and not is_integer.mean() > 0.5 and _is_rating(column):
            reasons[name] = "holds a few small integers, like a rating or a code"
        if reason := _explain_integers(column, groups):
            reasons[name] = reason
    if "label" in groups:
        is_code = _is_constant_within(matrix, groups["label"])
        reasons |= dict.fromkeys(values.columns[is_code], "encodes the label")
    return reasons


def _explain_integers(column: np.ndarray, groups: dict[str, np.ndarray]) -> str | None:
    if len(column) < MIN_COUNTER_ROWS or np.isnan(column).any():
        return None
    if any(_is_counter(column, group) for group in (np.zeros(len(column)), *groups.values())):
        return "counts rows"
    if "speaker" in groups and _is_constant_within(column[:, None], groups["speaker"])[0]:
        return "describes the speaker"
    codes = pd.factorize(column)[0]
    is_repeated = min(collections.Counter(codes).values()) > 1
    if (
        "label" in groups
        and is_repeated
        and _is_constant_within(groups["label"][:, None], codes)[0]
    ):
        return "encodes the label"
    return None


def _is_rating(column: np.ndarray) -> bool:
    distinct = np.unique(column[np.isfinite(column)])
    return len(distinct) > 1 and bool(np.abs(distinct).max() <= MAX_RATING)


def _is_counter(column: np.ndarray, groups: np.ndarray) -> bool:
    """Return whether the values in each group all differ, and are in order or close together."""
    by_group = pd.Series(column).groupby(groups)
    sizes = by_group.size()
    if sizes.mean() < 4 or (by_group.nunique() < sizes).any():
        return False
    is_dense = by_group.max() - by_group.min() < 1.5 * sizes
    return bool(is_dense.all() or by_group.is_monotonic_increasing.all())


def _is_constant_within(matrix: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return which columns vary between `groups`, but not within any. Some must have two rows."""
    first_rows = np.unique(groups, return_index=True)[1]
    is_constant = (matrix == matrix[first_rows[groups]]).all(axis=0)
    return is_constant & (np.ptp(matrix, axis=0) > 0) & (2 * len(first_rows) <= len(groups))
