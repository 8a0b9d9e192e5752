"""The figures of `rsa`."""

import functools
import math
from collections.abc import Iterator, Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from dvfn.records.inference import ALPHA
from dvfn.records.rsa import WHOLE_MASK, ModelFit, RsaRecord
from dvfn.report import drawing, plots
from dvfn.report.drawing import Figure
from dvfn.report.layout import FigureSpec
from dvfn.report.rsa.text import is_significant

MAX_PANELS_PER_KIND, MAX_NAMED_CONDITIONS, MAX_LAYER_CURVES = 4, 16, 6
CEILING_COLOR = "0.88"


def list_figures(result: RsaRecord) -> Iterator[FigureSpec]:
    """Yield the figures that `result` has the data for."""
    marker = f"An asterisk marks a corrected p ≤ {ALPHA} in both tests."
    if _select_named_fits(result):
        caption = f"Each model's correlation with the distances, without any control. {marker}"
        yield FigureSpec("similarity", caption, functools.partial(_plot_similarity, result))
    if result.layers and result.models:
        caption = "Each layer's mean correlation, with its 95% interval over listeners."
        yield FigureSpec("layers", caption, functools.partial(_plot_layers, result))
    if any(region.models for region in result.regions.values()):
        caption = f"Each model's mean correlation in each region, without any control. {marker}"
        yield FigureSpec("regions", caption, functools.partial(_plot_regions, result))
    caption = (
        "The listeners' mean cross-validated distances, and the models that fit best, scaled to a "
        "maximum of 1. Conditions are ordered by class."
    )
    yield FigureSpec("matrices", caption, functools.partial(_plot_matrices, result))


def _select_named_fits(result: RsaRecord) -> dict[str, ModelFit]:
    """Return the fits in the whole mask, without those of single layers."""
    layers = {name for names in result.layers.values() for name in names}
    return {name: fit for name, fit in result.models.items() if name not in layers}


def _get_bounds(fit: ModelFit) -> tuple[float, float]:
    return fit.ci95 or (fit.similarity, fit.similarity)


def _plot_similarity(result: RsaRecord) -> Figure:
    fits = _select_named_fits(result)
    labels = zip(drawing.shorten_labels(fits), fits.values(), strict=True)
    figure, axes = plots.plot_intervals(
        [f"{label} *" if is_significant(fit) else label for label, fit in labels],
        [fit.similarity for fit in fits.values()],
        [_get_bounds(fit) for fit in fits.values()],
        0.0,
        points=[list(fit.subjects.values()) for fit in fits.values()],
        measure="Pearson's r",
        limits=None,
    )
    if result.noise_ceiling:
        axes.axvspan(*result.noise_ceiling, color=CEILING_COLOR, zorder=0, label="noise ceiling")
        axes.autoscale(axis="x")  # the ceiling can lie beyond every model
        figure.legends.clear()
        figure.legend(loc="outside lower right", ncols=2)
    return figure


def _select_best_regions(result: RsaRecord, count: int) -> list[str]:
    def get_best_similarity(name: str) -> float:
        return max((fit.similarity for fit in result.regions[name].models.values()), default=-1)

    return sorted(result.regions, key=get_best_similarity, reverse=True)[:count]


def _plot_layers(result: RsaRecord) -> Figure:
    figure, panels = drawing.create_panels(len(result.layers), 2, (3.5, 2.4))
    regions = {
        name: result.regions[name].models for name in _select_best_regions(result, MAX_LAYER_CURVES)
    }
    for axes, (network, layers) in zip(panels, result.layers.items(), strict=True):
        curves = regions or {"mean of listeners": result.models}
        for index, label in enumerate(drawing.shorten_labels(curves)):
            _plot_layer_curve(axes, layers, list(curves.values())[index], label, index)
        if result.noise_ceiling and not regions:
            axes.axhspan(
                *result.noise_ceiling, color=CEILING_COLOR, zorder=0, label="noise ceiling"
            )
        axes.axhline(0, color=drawing.GREY, linestyle=":")
        axes.set(xlabel=f"layer of {network}", ylabel="Pearson's r")
        axes.locator_params("x", integer=True)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


def _plot_layer_curve(
    axes: Axes, layers: list[str], fits: Mapping[str, ModelFit], label: str, index: int
) -> None:
    by_number = {number: fits[name] for number, name in enumerate(layers, start=1) if name in fits}
    style, numbers = drawing.get_line_style(index), list(by_number)
    low, high = np.reshape([_get_bounds(fit) for fit in by_number.values()], (-1, 2)).T
    axes.fill_between(numbers, low, high, color=style["color"], alpha=0.2, linewidth=0)
    axes.plot(
        numbers, [fit.similarity for fit in by_number.values()], marker="o", label=label, **style
    )


def _plot_regions(result: RsaRecord) -> Figure:
    names, regions = list(result.model_distances), drawing.shorten_labels(result.regions)
    labels = drawing.shorten_labels(names)
    width = 1.2 + drawing.estimate_label_width(regions) + 0.3 * len(names)
    height = 0.9 + 0.7 * drawing.estimate_label_width(labels) + 0.16 * len(regions)
    figure, (axes,) = drawing.create_panels(1, 1, (width, height))
    values = np.full((len(regions), len(names)), np.nan)
    for row, region in enumerate(result.regions.values()):
        for name, fit in region.models.items():
            values[row, names.index(name)] = fit.similarity
            if is_significant(fit):
                color = "white" if fit.similarity > 0.6 else "black"
                axes.text(names.index(name), row, "*", color=color, ha="center", va="center")
    image = axes.imshow(values, "RdBu_r", vmin=-1, vmax=1, aspect="auto", interpolation="none")
    axes.set_xticks(range(len(names)), labels, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(regions)), regions)
    figure.colorbar(image, label="Pearson's r", shrink=min(1, 2 / height))
    return figure


def _plot_matrices(result: RsaRecord) -> Figure:
    regions = _select_best_regions(result, MAX_PANELS_PER_KIND) or [WHOLE_MASK]
    ranked = sorted(result.models, key=lambda name: -result.models[name].similarity)
    layers = [name for name in ranked if name not in _select_named_fits(result)]
    models = [name for name in ranked if name not in layers[1:]][:MAX_PANELS_PER_KIND]
    titles = [*(regions if result.regions else ["brain"]), *(f"model: {name}" for name in models)]
    matrices = [*map(result.average_distances, regions)]
    matrices += [x / np.abs(x).max() for x in map(result.model_distances.__getitem__, models)]
    columns = math.ceil(len(titles) / math.ceil(len(titles) / 3))
    labels = drawing.shorten_labels(result.conditions)
    is_named = len(labels) <= MAX_NAMED_CONDITIONS
    margin = drawing.estimate_label_width(labels) if is_named else 0.1
    figure, panels = drawing.create_panels(len(titles), columns, (7.2, 1.9 + 0.7 * margin))
    for index, (axes, title) in enumerate(zip(panels, drawing.shorten_labels(titles), strict=True)):
        image = _plot_matrix(
            axes, matrices[index], labels if is_named else [], index % columns == 0
        )
        axes.set_title(title)
        label = "squared distance" if index < len(regions) else ""
        figure.colorbar(image, cax=axes.inset_axes((1.04, 0, 0.05, 1)), label=label)
    return figure


def _plot_matrix(axes: Axes, matrix: np.ndarray, labels: list[str], names_rows: bool) -> AxesImage:
    """The diagonal is zero by definition, so it is left blank."""
    positions = range(len(labels))
    axes.set_xticks(positions, labels, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(positions, labels if names_rows else [""] * len(labels))
    if not labels:
        axes.set_xlabel(f"{len(matrix)} conditions")
    axes.spines[:].set_visible(False)
    blanked = np.where(np.eye(len(matrix), dtype=bool), np.nan, matrix)
    return axes.imshow(blanked, "viridis", interpolation="none")
