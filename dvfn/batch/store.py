"""Outputs of finished jobs, addressed by a digest of everything that determines them."""

import contextlib
import contextvars
import hashlib
from collections.abc import Iterator
from typing import Protocol

import jax
import numpy as np
from jaxtyping import PyTree

# An output above this size per second of computation is faster to recompute than to store.
MAX_BYTES_PER_SECOND = 10 * 2**20


class Store(Protocol):
    """Lists of arrays by name. Several threads and hosts use it concurrently."""

    def read_arrays(self, name: str) -> list[np.ndarray] | None: ...

    def write_arrays(self, name: str, arrays: list[np.ndarray]) -> None: ...


# A store never changes a result, so it need not be passed through the numerical code.
ACTIVE_STORE: contextvars.ContextVar[Store | None] = contextvars.ContextVar("store", default=None)


@contextlib.contextmanager
def use_job_store(store: Store) -> Iterator[None]:
    """Within the block, look jobs up in `store` before they run, and add their outputs after."""
    token = ACTIVE_STORE.set(store)
    try:
        yield
    finally:
        ACTIVE_STORE.reset(token)


def compute_digest(prefix: str, tree: PyTree) -> str:
    """Return the SHA-256 of `prefix` and of the shapes, types and values of the leaves."""
    digest = hashlib.sha256(prefix.encode())
    for leaf in jax.tree.leaves(tree):
        array = np.asarray(jax.random.key_data(leaf) if _is_random_key(leaf) else leaf)
        digest.update(f"{array.dtype}{array.shape}".encode())
        digest.update(array.ravel().view(np.uint8).data)
    return digest.hexdigest()


def should_store(arrays: list[np.ndarray], seconds: float) -> bool:
    """Return whether an output that took `seconds` is faster to read than to recompute."""
    return sum(array.nbytes for array in arrays) <= MAX_BYTES_PER_SECOND * seconds


def _is_random_key(leaf: object) -> bool:
    return isinstance(leaf, jax.Array) and jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key)
