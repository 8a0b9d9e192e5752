"""Draws brain maps over anatomy: three slices with nilearn, and a montage of all listeners."""

import functools
import itertools
import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import matplotlib
import nibabel as nib
import numpy as np
from jaxtyping import Float
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize

from dvfn.records.brain import BrainMap, Maps
from dvfn.records.mapping import find_peak
from dvfn.report import plots
from dvfn.report.drawing import DOUBLE_COLUMN, Figure, create_panels, shorten_labels
from dvfn.report.layout import FigureSpec

if TYPE_CHECKING:
    from nilearn.plotting.displays import BaseSlicer

MAX_LISTENERS = 60  # in the montage
MONTAGE_COLUMNS = (3, 6)  # the minimum and the maximum
OUTLINE_COLOR = "#00BFFF"
OPAQUE_LEVEL = 0.6  # of the color scale. Lower values fade, so that the anatomy stays visible
MIN_OPACITY = 0.1
FONT_SIZE = 7


class MapStyle(NamedTuple):
    """The label of the color bar, and its lowest value. None starts it at the smallest value."""

    label: str
    floor: float | None = None


def list_map_figures(
    name: str, caption: str, maps: Maps, style: MapStyle, outlines: Maps | None = None
) -> Iterator[FigureSpec]:
    """Yield the figure `name`, and `name`_listeners if there are several listeners.

    Args:
        name: The stem of the first figure, which shows the group or else the first listener.
        caption: What the values are.
        maps: Maps of one volume each.
        style: Of the color bar.
        outlines: Maps whose nonzero voxels are outlined in the first figure.
    """
    subject, brain_map = next(iter(maps.subjects.items()))
    title, outline = f"sub-{subject}", outlines.subjects[subject] if outlines else None
    if maps.group and len(maps.subjects) > 1:
        title, brain_map, outline = "group", maps.group, outlines.group if outlines else None
    yield FigureSpec(
        name,
        f"{caption} Slices through the peak, over {_describe_background(brain_map)}. Coordinates "
        "are in millimetres, and L and R mark the listener's sides.",
        functools.partial(draw_slices, title, brain_map, style, outline),
    )
    if len(maps.subjects) > 1:
        shown = dict(itertools.islice(maps.subjects.items(), MAX_LISTENERS))
        selection = "each listener" if len(shown) == len(maps.subjects) else "the first listeners"
        yield FigureSpec(
            f"{name}_listeners",
            f"The same for {selection}: the axial slice through their peak, with its height in "
            "millimetres. The listener's left is on the left.",
            functools.partial(draw_montage, shown, style),
        )


def draw_slices(
    title: str, brain_map: BrainMap, style: MapStyle, outline: BrainMap | None
) -> Figure:
    """Draw the slices through the peak of `brain_map`, and outline the nonzero `outline`."""
    from nilearn import plotting  # slow to import

    figure, (axes,) = create_panels(1, 1, (DOUBLE_COLUMN, 2.5))
    figure.set_layout_engine(None)  # nilearn positions its axes itself
    axes.set_position((0.01, 0.02, 0.85, 0.82))
    colors = _build_colors([brain_map], style)
    peak = nib.affines.apply_affine(brain_map.affine, _find_peak(brain_map))
    flat_axes = [axis for axis, size in enumerate(brain_map.mask.shape) if size == 1]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # on NaN outside the mask, and on empty slices
        display = plotting.plot_anat(
            _build_background(brain_map),
            cut_coords=peak[flat_axes[:1] or slice(None)].round().tolist(),
            display_mode="xyz"[flat_axes[0]] if flat_axes else "ortho",
            figure=figure,
            axes=axes,
            annotate=False,
            draw_cross=False,
            black_bg=False,
            colorbar=False,
            dim=0,
            threshold=1e-6,
        )
        _add_overlay(display, brain_map, colors, outline)
    display.annotate(size=FONT_SIZE)
    figure.text(0.01, 0.86, shorten_labels([title])[0], size=FONT_SIZE + 1)
    figure.colorbar(colors, figure.add_axes((0.89, 0.12, 0.015, 0.66)), label=style.label)
    return figure


def draw_montage(maps: Mapping[str, BrainMap], style: MapStyle) -> Figure:
    """Draw one axial slice per listener, as one image: nilearn needs 0.2 s for each panel."""
    colors, tiles = _build_colors(list(maps.values()), style), {}
    for name, brain_map in zip(shorten_labels(maps), maps.values(), strict=True):
        peak = _find_peak(brain_map)
        height = nib.affines.apply_affine(brain_map.affine, peak)[2]
        tiles[f"sub-{name}, z={height:.0f}"] = _blend_slice(brain_map, peak[2], colors)
    figure, axes, montage = plots.create_montage(
        tiles, columns=int(np.clip(len(tiles), *MONTAGE_COLUMNS))
    )
    voxel_sizes = nib.affines.voxel_sizes(next(iter(maps.values())).affine)
    aspect = voxel_sizes[1] / voxel_sizes[0]
    axes.imshow(np.nan_to_num(montage, nan=1), interpolation="none", aspect=aspect)
    _mark_sides(axes)
    shrink = min(0.8, 2 / figure.get_figheight())
    figure.colorbar(colors, ax=axes, label=style.label, shrink=shrink, pad=0.03)
    return figure


def _add_overlay(
    display: "BaseSlicer", brain_map: BrainMap, colors: ScalarMappable, outline: BrainMap | None
) -> None:
    # nilearn hides zeros, so the image holds positions on the color scale, kept above zero.
    levels = np.asarray(colors.norm(brain_map.build_volumes()[..., 0])).clip(1e-3) * brain_map.mask
    overlay = nib.Nifti1Image(levels.astype(np.float32), brain_map.affine)
    display.add_overlay(
        overlay,
        threshold=1e-6,
        cmap=colors.cmap,
        vmin=0,
        vmax=1,
        resampling_interpolation="nearest",
    )
    if outline and outline.values.any():
        # The padding closes a contour that meets the edge of the image.
        affine = outline.affine @ nib.affines.from_matvec(np.eye(3), [-1, -1, -1])
        image = nib.Nifti1Image(np.pad(outline.build_volumes()[..., 0], 1), affine)
        display.add_contours(image, levels=[0.5], colors=OUTLINE_COLOR, linewidths=0.7)


def _build_colors(maps: Sequence[BrainMap], style: MapStyle) -> ScalarMappable:
    values = np.concatenate([brain_map.values[0] for brain_map in maps])
    floor = float(values.min()) if style.floor is None else style.floor
    levels = np.linspace(0, 1, 256)
    palette = matplotlib.colormaps["inferno"](0.25 + 0.7 * levels)
    palette[:, 3] = np.interp(levels, [0, OPAQUE_LEVEL], [MIN_OPACITY, 1])
    ceiling = max(float(values.max()), floor + 1e-12)
    return ScalarMappable(Normalize(floor, ceiling), ListedColormap(palette))


def _find_peak(brain_map: BrainMap) -> np.ndarray:
    """Return the image indices of the largest value."""
    return np.argwhere(brain_map.mask)[find_peak(brain_map)]


def _describe_background(brain_map: BrainMap) -> str:
    if brain_map.in_mni_space:
        return "the MNI152 template"
    return "the mask" if brain_map.background is None else "the mean functional image"


def _build_background(brain_map: BrainMap) -> nib.Nifti1Image:
    if brain_map.in_mni_space:
        from nilearn import datasets

        # The template is part of nilearn's package. Its own resampling to 2 mm takes a second.
        return datasets.load_mni152_template().slicer[::2, ::2, ::2]
    return nib.Nifti1Image(_scale_background(brain_map), brain_map.affine)


def _scale_background(brain_map: BrainMap) -> Float[np.ndarray, "x y z"]:
    """Return the mean image on a scale from 0 to 1, or else the mask in grey."""
    if brain_map.background is None:
        return brain_map.mask * np.float32(0.7)
    image = np.nan_to_num(brain_map.background).clip(0)
    return (image / (np.percentile(image, 99.5) or 1)).clip(0, 1).astype(np.float32)


def _blend_slice(
    brain_map: BrainMap, index: int, colors: ScalarMappable
) -> Float[np.ndarray, "y x 3"]:
    """Return an axial slice in RGB. Images were reoriented to RAS on reading."""
    overlay = colors.to_rgba(brain_map.build_volumes()[:, :, index, 0].T)
    opacity = overlay[..., 3:] * brain_map.mask[:, :, index].T[..., None]
    grey = _scale_background(brain_map)[:, :, index].T[..., None]
    blended = (opacity * overlay[..., :3] + (1 - opacity) * grey).clip(0, 1)
    margin = math.ceil(grey.shape[1] / 12)  # keeps the title of the next row clear
    return np.pad(blended, ((margin, 0), (0, 0), (0, 0)), constant_values=np.nan)


def _mark_sides(axes: Axes) -> None:
    for letter, position, alignment in (("L ", 0, "right"), (" R", 1, "left")):
        axes.text(position, 0.5, letter, transform=axes.transAxes, ha=alignment, va="center")
