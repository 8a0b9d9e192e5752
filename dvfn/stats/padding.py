"""Indexing with arrays that are padded to one shape, so that jobs share a compilation."""

import jax.numpy as jnp
from jaxtyping import Array

from dvfn.array_types import AnyArray


def take_rows(values: AnyArray, indices: AnyArray) -> Array:
    """Return `values[indices]`, with zeros for an index past the end, which is padding."""
    return jnp.asarray(values).at[indices].get(mode="fill", fill_value=0)
