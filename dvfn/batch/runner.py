"""The runner: one pure function over a stream of jobs."""

import itertools
import math
from collections.abc import Callable, Hashable, Iterable, Iterator

import jax
from jaxtyping import PyTree

from dvfn.batch import devices, hosts, store, streams
from dvfn.batch.devices import AdaptiveBatchRunner, Program

MAX_WIDTH = 64


def map_jobs[Settings: Hashable, Shared, Job, Output](
    function: Callable[[Settings, Shared, Job], Output],
    settings: Settings,
    shared: Shared,
    jobs: Iterable[Job],
    n_jobs: int,
    *,
    chunk_size: int = 0,
    label: str | None = None,
    vectorise: bool | None = None,
    optimize: bool = True,
) -> Iterator[Output]:
    """Yield `function(settings, shared, job)` as NumPy arrays, for each of `jobs` in order.

    Args:
        function: A pure function. It is traced once per settings and shapes. Its products have
            full precision unless it is decorated with `use_default_precision`.
        settings: The static argument.
        shared: Arrays that all jobs read. They are transferred to each device once.
        jobs: Pytrees of equal shapes, which are consumed lazily.
        n_jobs: The length of `jobs`.
        chunk_size: Concurrent jobs on a host. 0 takes as many as fit in memory and in time.
        label: The name of the progress bar. None shows no progress.
        vectorise: Whether a device's jobs are one vmap (the default on accelerators), or have a
            thread each. With threads, each job runs the same executable whatever the chunk size,
            devices and hosts, so results are bitwise equal.
        optimize: Whether a CPU's machine code is optimized. Without it, compilation takes a third
            of the time, and operations other than matrix products are slower.

    Raises:
        ValueError: If `function` has an operation that can deadlock XLA's CPU thread pool.
    """
    vectorise = jax.default_backend() != "cpu" if vectorise is None else vectorise
    jobs = iter(jobs)
    first_job = next(jobs)
    program = Program(function, settings, shared, first_job, optimize)
    size = hosts.reduce_minimum(_choose_device_jobs(program, n_jobs, chunk_size, vectorise))
    width, thread_count = (size, 1) if vectorise else (1, size)
    runner = AdaptiveBatchRunner(program, width, thread_count, vectorise and not chunk_size)
    run_jobs = _add_resuming(runner)

    def run_round(round_jobs: tuple[Job, ...]) -> tuple[list[Output], int]:
        return run_jobs(hosts.select_local_jobs(list(round_jobs))), len(round_jobs)

    rounds = itertools.batched(itertools.chain([first_job], jobs), width * jax.device_count())
    local_outputs = streams.map_in_threads(run_round, rounds, thread_count)
    outputs = itertools.chain.from_iterable(itertools.starmap(hosts.gather_outputs, local_outputs))
    yield from streams.track_progress(outputs, label, n_jobs)


def _choose_device_jobs(program: Program, n_jobs: int, chunk_size: int, vectorise: bool) -> int:
    """Return the number of concurrent jobs on each device."""
    device_count = program.mesh.size
    limit = MAX_WIDTH if vectorise else streams.count_cores() // device_count
    size = chunk_size // device_count if chunk_size else min(limit, program.estimate_capacity())
    size, needed = max(size, 1), math.ceil(n_jobs / jax.device_count())
    return devices.balance_chunk_size(needed, size) if vectorise else min(needed, size)


def _add_resuming(runner: AdaptiveBatchRunner) -> Callable[[list[PyTree]], list[PyTree]]:
    """Return a function from jobs to outputs, which runs only those that the active store lacks.

    A job is addressed by its traced program and all of its inputs, so changed data, settings or
    code never match a stored output.
    """
    job_store = store.ACTIVE_STORE.get()
    if job_store is None:
        return lambda jobs: [output for output, _ in runner.run_jobs(jobs)]
    lowered = runner.program.lower_function(1)
    prefix = store.compute_digest(jax.__version__ + lowered.as_text(), runner.program.shared)

    def run_missing_jobs(jobs: list[PyTree]) -> list[PyTree]:
        names = [store.compute_digest(prefix, job) for job in jobs]
        leaves = [job_store.read_arrays(name) for name in names]
        missing = [index for index, arrays in enumerate(leaves) if arrays is None]
        outputs = runner.run_jobs([jobs[index] for index in missing])
        for index, (output, seconds) in zip(missing, outputs, strict=True):
            leaves[index] = arrays = jax.tree.leaves(output)
            if store.should_store(arrays, seconds):
                job_store.write_arrays(names[index], arrays)
        return [jax.tree.unflatten(lowered.out_tree, arrays or []) for arrays in leaves]

    return run_missing_jobs
