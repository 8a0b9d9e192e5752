"""Runs one job function on this host's devices, with as many jobs at once as memory allows."""

import functools
import math
import threading
import time
from collections.abc import Callable, Hashable, Iterator

import jax
import psutil
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import PyTree

from dvfn.batch import precision, streams, thread_safety

JobFunction = Callable[[PyTree, PyTree, PyTree], PyTree]
MEMORY_FRACTION = 0.5
MAX_CHUNK_SECONDS = 180  # the computation that an interruption may lose
REPLICATED, SHARDED = PartitionSpec(), PartitionSpec("jobs")


class Program:
    """A job function, vmapped within each device and sharded over them with no communication.

    A *width* is the number of jobs in one device's vmap.
    """

    def __init__(
        self,
        function: JobFunction,
        settings: Hashable,
        shared: PyTree,
        example_job: PyTree,
        optimize: bool = True,
    ) -> None:
        is_optimized = optimize or jax.default_backend() != "cpu"
        self._options: dict[str, str | bool | int] = (
            {} if is_optimized else {"xla_backend_optimization_level": 0}
        )
        self.mesh = Mesh(jax.local_devices(), ("jobs",))
        self.shared = jax.device_put(shared, NamedSharding(self.mesh, REPLICATED))
        self._name = getattr(function, "__name__", repr(function))
        self._job_shapes = jax.eval_shape(lambda: example_job)
        self._sharded_function = shard_function(function, settings, self.mesh)
        self._executables: dict[int, jax.stages.Compiled] = {}
        self._lock = threading.Lock()

    def lower_function(self, width: int) -> jax.stages.Lowered:
        """Return the traced program for `width` jobs on each device."""
        job_count = width * self.mesh.size
        shapes = jax.tree.map(
            lambda leaf: jax.ShapeDtypeStruct((job_count, *leaf.shape), leaf.dtype),
            self._job_shapes,
        )
        return self._sharded_function.lower(self.shared, shapes)

    def compile_function(self, width: int) -> jax.stages.Compiled:
        """Return the executable for `width`. It is compiled once, however many threads ask."""
        with self._lock:
            if width not in self._executables:
                lowered = self.lower_function(width)
                if width == 1:  # only this width runs in several threads on a CPU
                    thread_safety.check_thread_safety(lowered.as_text(), self._name)
                self._executables[width] = lowered.compile(self._options)
            return self._executables[width]

    def estimate_capacity(self) -> int:
        """Return how many jobs fit on a device, by the compiler's memory analysis of one."""
        analysis = self.compile_function(1).memory_analysis()
        job_bytes = analysis.temp_size_in_bytes + analysis.output_size_in_bytes if analysis else 0
        return max(1, int(MEMORY_FRACTION * _get_free_bytes(self.mesh)) // max(job_bytes, 1))

    def run_chunk(self, jobs: list[PyTree], width: int) -> list[PyTree]:
        """Return the outputs of at most `width` jobs per device, as NumPy arrays."""
        stacked = streams.stack_trees(jobs, width * self.mesh.size)
        outputs = self.compile_function(width)(self.shared, stacked)
        return streams.unstack_tree(jax.device_get(outputs), len(jobs))


@functools.lru_cache(maxsize=32)
def shard_function(function: JobFunction, settings: Hashable, mesh: Mesh) -> jax.stages.Wrapped:
    """Return `function` as a jitted function of the shared arrays and the stacked jobs."""
    specs = REPLICATED, SHARDED
    single_job = functools.partial(precision.use_full_precision(function), settings)
    vectorized = jax.vmap(single_job, in_axes=(None, 0))
    sharded = jax.shard_map(
        vectorized, mesh=mesh, in_specs=specs, out_specs=SHARDED, check_vma=False
    )
    return jax.jit(sharded, in_shardings=tuple(NamedSharding(mesh, spec) for spec in specs))


def _get_free_bytes(mesh: Mesh) -> int:
    """Return the minimum over the devices. CPU devices share the host's memory."""
    statistics = [device.memory_stats() for device in mesh.local_devices]
    if all(statistics):
        return min(usage["bytes_limit"] - usage["bytes_in_use"] for usage in statistics)
    return psutil.virtual_memory().available // mesh.size


def balance_chunk_size(job_count: int, max_size: int) -> int:
    """Return the smallest size that needs no more chunks than `max_size`, to minimize padding."""
    return math.ceil(job_count / math.ceil(job_count / max_size))


class AdaptiveBatchRunner:
    """Runs a program in `thread_count` threads of `width`, and halves them when memory runs out.

    With `limit_duration`, one job is run first, and its duration limits the width.
    """

    def __init__(
        self, program: Program, width: int, thread_count: int, limit_duration: bool
    ) -> None:
        self.program, self.width, self.thread_count = program, width, thread_count
        self._needs_timing = limit_duration
        self._semaphore, self._lock = threading.Semaphore(thread_count), threading.Lock()

    def run_jobs(self, jobs: list[PyTree]) -> Iterator[tuple[PyTree, float]]:
        """Yield each job's output, with the seconds that it took."""
        while jobs:
            width, thread_count = 1 if self._needs_timing else self.width, self.thread_count
            try:
                outputs, seconds = self._time_chunk(jobs[: width * self.program.mesh.size], width)
            except (MemoryError, jax.errors.JaxRuntimeError) as error:
                if not _is_out_of_memory(error):
                    raise
                self._halve_concurrency(width, thread_count, error)
                continue
            if self._needs_timing:
                max_width = max(int(MAX_CHUNK_SECONDS / seconds), 1)
                self.width, self._needs_timing = balance_chunk_size(self.width, max_width), False
            yield from ((output, seconds / len(outputs)) for output in outputs)
            jobs = jobs[len(outputs) :]

    def _time_chunk(self, jobs: list[PyTree], width: int) -> tuple[list[PyTree], float]:
        with self._semaphore:
            start = time.perf_counter()
            return self.program.run_chunk(jobs, width), time.perf_counter() - start

    def _halve_concurrency(self, width: int, thread_count: int, error: Exception) -> None:
        if width == thread_count == 1:
            raise MemoryError(f"A single job does not fit in memory ({error}).") from error
        with self._lock:
            if width > 1:
                self.width = width // 2
            elif thread_count == self.thread_count:  # otherwise another thread has halved it
                self.thread_count = thread_count // 2
                for _ in range(thread_count - self.thread_count):
                    self._semaphore.acquire()
        job_count = self.width * self.thread_count * self.program.mesh.size
        streams.print_status(f"Out of memory. Continuing with {job_count} concurrent jobs.")


def _is_out_of_memory(error: Exception) -> bool:
    markers = ("RESOURCE_EXHAUSTED", "Out of memory")
    return isinstance(error, MemoryError) or any(marker in str(error) for marker in markers)
