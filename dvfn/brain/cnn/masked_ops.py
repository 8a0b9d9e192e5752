"""Convolution and pooling over in-mask sites, as gathers and matrix products.

Activations have shape (volumes, sites, channels), and the tables come from `geometry`. The
gradients are explicit, because autodiff would turn each gather into a much slower scatter.
"""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from dvfn.array_types import AnyArray
from dvfn.brain.geometry import CELL, KERNEL, PATCH

CELL_SIZE = len(CELL)
# (64, 8, 27): whether a voxel of the patch lies under a tap, for each voxel of the pooled cell.
_TAP_MASK = (PATCH[:, None, None] == CELL[:, None] + KERNEL).all(axis=-1).astype(np.float32)


def _call_unfused(function: Callable[..., jax.Array], *args: AnyArray) -> jax.Array:
    """Return `function(*args)`, which on a CPU is not fused with the adjacent operations.

    Fused with a reshape, a gather copies scalars instead of rows, which halves the training speed.
    Fused with a transpose, a product takes a slower kernel. XLA drops a plain barrier before it
    fuses, but it never fuses across a conditional.
    """
    if jax.default_backend() != "cpu":
        return function(*args)
    return jax.lax.cond(jax.lax.optimization_barrier(True), function, function, *args)


def _gather_rows(x: jax.Array, indices: AnyArray) -> jax.Array:
    """Return `x[indices.ravel()]` for `x` of shape (rows, width). The index `rows` reads zeros."""

    def read_rows(x: jax.Array, indices: jax.Array) -> jax.Array:
        return x.at[indices].get(mode="promise_in_bounds", wrap_negative_indices=False)

    return _call_unfused(read_rows, jnp.pad(x, ((0, 1), (0, 0))), indices.ravel())


def _gather_sites(x: jax.Array, table: AnyArray) -> jax.Array:
    """Map (volumes, sites, channels) to (volumes, *table.shape, channels)."""
    volumes, sites, channels = x.shape
    flat = table.ravel()
    indices = jnp.where(flat == sites, volumes * sites, flat + sites * jnp.arange(volumes)[:, None])
    return _gather_rows(x.reshape(-1, channels), indices).reshape(volumes, *table.shape, channels)


def _gather_neighbourhoods(x: jax.Array, neighbours: AnyArray) -> jax.Array:
    """Return each site's neighbourhood as a row, shape (volumes × sites, taps × channels)."""
    return _gather_sites(x, neighbours).reshape(x.shape[0] * x.shape[1], -1)


@jax.custom_vjp
def convolve_sites(
    x: Float[Array, "volumes sites inputs"],
    kernel: Float[Array, "taps inputs outputs"],
    neighbours: Int[AnyArray, "sites taps"],
) -> Float[Array, "volumes sites outputs"]:
    """Return the convolution of `x`, with zeros outside the mask."""
    rows = _gather_neighbourhoods(x, neighbours) @ kernel.reshape(-1, kernel.shape[-1])
    return rows.reshape(*x.shape[:2], -1)


def _compute_convolution_gradients(
    residuals: tuple[jax.Array, ...], cotangent: jax.Array
) -> tuple[jax.Array, jax.Array, None]:
    # Reversing the taps mirrors the neighbourhood, so one gather serves both gradients.
    x, kernel, neighbours = residuals
    taps, channels, _ = kernel.shape
    rows = _gather_neighbourhoods(cotangent, neighbours)
    input_gradient = rows @ kernel[::-1].swapaxes(1, 2).reshape(-1, channels)
    mirrored_gradient = _call_unfused(jnp.transpose, x.reshape(-1, channels)) @ rows
    kernel_gradient = mirrored_gradient.reshape(channels, taps, -1).swapaxes(0, 1)[::-1]
    return input_gradient.reshape(x.shape), kernel_gradient, None


convolve_sites.defvjp(lambda *args: (convolve_sites(*args), args), _compute_convolution_gradients)


@jax.custom_vjp
def _reduce_cells(cells: jax.Array) -> jax.Array:
    """Apply ReLU, then the maximum: (cells, 8, channels) to (cells, channels)."""
    slices = [cells[:, index] for index in range(CELL_SIZE)]
    return functools.reduce(jnp.maximum, slices, jnp.zeros((), cells.dtype))


def _reduce_cells_with_argmax(cells: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Return the maxima and their indices. The index is `CELL_SIZE` where the ReLU is inactive."""
    maxima = _reduce_cells(cells)
    argmax = jnp.full(maxima.shape, CELL_SIZE)
    for index in reversed(range(CELL_SIZE)):
        argmax = jnp.where(cells[:, index] == maxima, index, argmax)
    return maxima, jnp.where(maxima > 0, argmax, CELL_SIZE).astype(jnp.int8)


def _compute_cell_gradients(argmax: jax.Array, cotangent: jax.Array) -> tuple[jax.Array]:
    is_maximum = argmax[:, None] == jnp.arange(CELL_SIZE)[:, None]
    return (jnp.where(is_maximum, cotangent[:, None], 0),)


_reduce_cells.defvjp(_reduce_cells_with_argmax, _compute_cell_gradients)


@jax.custom_vjp
def _gather_cells(x: jax.Array, children: AnyArray, slots: AnyArray) -> jax.Array:
    """Order the sites by pooling cell, shape (volumes, 8 × pooled sites, channels)."""
    return _gather_sites(x, children.ravel())


_gather_cells.defvjp(
    lambda x, children, slots: (_gather_cells(x, children, slots), slots),
    lambda slots, cotangent: (_gather_sites(cotangent, slots), None, None),
)


def pool_sites(
    x: Float[Array, "volumes sites channels"],
    children: Int[AnyArray, "pooled_sites 8"],
    slots: Int[AnyArray, " sites"],
) -> Float[Array, "volumes pooled_sites channels"]:
    """Apply ReLU and a 2×2×2 max pool."""
    cells = _gather_cells(x, children, slots).reshape(-1, CELL_SIZE, x.shape[-1])
    return _reduce_cells(cells).reshape(len(x), len(children), -1)


def build_patch_kernel(kernel: Float[AnyArray, "27 1 channels"]) -> Float[Array, "64 outputs"]:
    """Return the kernel that maps a patch to the 8 × channels outputs of its pooling cell."""
    return jnp.matmul(_TAP_MASK, kernel[:, 0]).reshape(len(PATCH), -1)


def convolve_and_pool_voxels(
    voxels: Float[Array, "volumes voxels"],
    patch_kernel: Float[Array, "64 outputs"],
    bias: Float[Array, " channels"],
    patches: Int[AnyArray, "sites 64"],
    children: Int[AnyArray, "sites 8"],
) -> Float[Array, "volumes sites channels"]:
    """Apply the first convolution, as one product with `patch_kernel`, then ReLU and its pool."""
    (volume_count, voxel_count), channels = voxels.shape, len(bias)
    rows = _gather_rows(voxels.T, patches).T.reshape(-1, len(PATCH))
    # A voxel outside the mask is never the maximum, so the gradient needs no mask.
    exclusion = jnp.where(children < voxel_count, 0, -jnp.inf)[..., None]
    cells = (rows @ patch_kernel).reshape(volume_count, -1, CELL_SIZE, channels) + bias + exclusion
    return _reduce_cells(cells.reshape(-1, CELL_SIZE, channels)).reshape(volume_count, -1, channels)
