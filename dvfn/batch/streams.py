"""Lazy sequences of work: stacking, threads and progress."""

import collections
import contextlib
import functools
import math
import operator
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import jax
import numpy as np
import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS before `_find_thread_pools` looks for it)
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

LOG_INTERVAL = 30  # seconds between lines of progress in a log


def stack_trees[Tree](trees: Sequence[Tree], length: int = 0) -> Tree:
    """Stack pytrees along a new first axis. The last one is repeated up to `length`."""
    padded = [*trees, *[trees[-1]] * (length - len(trees))]
    return jax.tree.map(lambda *leaves: np.stack(leaves), *padded)


def index_tree[Tree](tree: Tree, index: int | jax.Array) -> Tree:
    """Return the pytree at `index` of the leaves' first axis."""
    return jax.tree.map(operator.itemgetter(index), tree)


def unstack_tree[Tree](tree: Tree, count: int) -> list[Tree]:
    """Return the first `count` pytrees of a stack."""
    return [index_tree(tree, index) for index in range(count)]


def count_cores() -> int:
    """Return the number of cores in this process's affinity mask."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def limit_blas_threads() -> contextlib.AbstractContextManager[object]:
    """Return a context with single-threaded BLAS, for code that runs one job per core."""
    return _find_thread_pools().limit(limits=1, user_api="blas")


@functools.cache
def _find_thread_pools() -> ThreadpoolController:
    """Scan the loaded libraries once, since a scan takes longer than a small analysis."""
    return ThreadpoolController()


def map_in_threads[T, R](
    function: Callable[[T], R], items: Iterable[T], threads: int
) -> Iterator[R]:
    """Yield `function(item)` in order, reading at most `threads` items ahead."""
    pool = ThreadPoolExecutor(threads)
    pending: collections.deque[Future[R]] = collections.deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C must not wait for a long job


class _ProgressLog(tqdm):
    """Progress as whole lines, for a file or a pipe."""

    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        print(self, file=sys.stderr, flush=True)

    def close(self) -> None:
        self.disable = True


def track_progress[T](items: Iterable[T], label: str | None, total: int) -> Iterable[T]:
    """Show the remaining time on stderr, unless `label` is None or the work is brief."""
    if label is None:
        return items
    if sys.stderr.isatty():
        return tqdm(items, label, total, delay=1, unit="job", smoothing=0)
    return _ProgressLog(
        items,
        label,
        total,
        bar_format="{desc}: {n} of {total}, {remaining} left",
        delay=LOG_INTERVAL,
        mininterval=LOG_INTERVAL,
        maxinterval=math.inf,
        smoothing=0,
    )


def print_status(message: str) -> None:
    """Print a line on stderr without breaking the progress bars."""
    tqdm.write(message, sys.stderr)
