"""The figures of `decode`."""

import functools
from collections.abc import Callable, Iterator

import numpy as np
from matplotlib.axes import Axes

from dvfn.records.brain import DecodeRecord
from dvfn.report import plots
from dvfn.report.brain import finding, listener_figures, maps, metrics, networks, tables
from dvfn.report.checks.figures import list_view_figures
from dvfn.report.drawing import (
    BLUE,
    GREY,
    ORANGE,
    Figure,
    create_panels,
    estimate_label_width,
    shorten_labels,
)
from dvfn.report.layout import FigureSpec, format_p_value

MAX_PAIR_ROWS = 28  # more pairs are drawn as a matrix
MAX_VECTOR_POINTS = 2000  # more are rasterized, which bounds the size of the files
MIN_BIN_WIDTH = 0.01
LISTENER_FIELDS = {"dvfn": "dvfn_uar", "individual": "individual_uar"}
CAPTIONS = {
    "uar": "Each method's UAR, from held-out predictions pooled over the folds.",
    "correlation": "The correlation of the target with held-out predictions, pooled over folds.",
    "regression": (
        "Held-out predictions of evidence against the target. The dotted line is equality. Before "
        "r is computed, each fold's training mean is subtracted from its predictions."
    ),
    "confusion": plots.CONFUSION_CAPTION,
    "pairs": "The UAR of evidence for each pair of classes. * marks a pair that is distinct.",
    "null": "The distribution of the score under permuted labels, and that of the true labels.",
    "response_confusion": (
        "The listeners' responses beside the predictions of evidence: counts, shaded by their "
        "share of the true class."
    ),
    "subjects": "Each listener's score alone. The mean listener's interval is over listeners.",
    "contributions": "Each listener's UAR alone, and their share of the fusion weight.",
    "listeners": "The UAR of evidence with fewer listeners. If it still rises, more would help.",
    "tau_sweep": "The UAR of dvfn at each threshold.",
    "voting_weights": networks.VOTING_WEIGHTS_CAPTION,
    "training": "The training loss, as a mean over all fits.",
}

Drawing = tuple[str, Callable[[DecodeRecord], Figure]]


def list_figures(record: DecodeRecord) -> Iterator[FigureSpec]:
    """Yield the figures that `record` has the data for."""
    for select in (_select_score_figures, _select_listener_figures, _select_network_figures):
        for name, draw in select(record):
            yield FigureSpec(name, CAPTIONS[name], functools.partial(draw, record))
    yield from maps.list_figures(record.maps)
    yield from list_view_figures(record.views)


def _select_score_figures(record: DecodeRecord) -> Iterator[Drawing]:
    if record.target_column:
        yield "correlation", _draw_scores
        yield "regression", _draw_regression
    else:
        yield "uar", _draw_scores
        yield "confusion", _draw_confusions
    if len(record.pairs) > 1:
        yield "pairs", _draw_pair_rows if len(record.pairs) <= MAX_PAIR_ROWS else _draw_pair_matrix
    if record.null:
        yield "null", _draw_null_distributions
    if record.responses:
        yield "response_confusion", _draw_responses


def _select_listener_figures(record: DecodeRecord) -> Iterator[Drawing]:
    scores = metrics.select_scored_subjects(record).values()
    if record.n_subjects == 1:
        return
    if any(score.ci95 for score in scores):
        yield "subjects", listener_figures.draw_listener_scores
    if not record.target_column and any(score.contribution is not None for score in scores):
        yield "contributions", listener_figures.draw_contributions
    if len(record.curve) > 1:
        yield "listeners", listener_figures.draw_listener_curve


def _select_network_figures(record: DecodeRecord) -> Iterator[Drawing]:
    if len(record.tau_sweep) > 1:
        yield "tau_sweep", networks.draw_tau_sweep
    if record.voting_weights:
        yield "voting_weights", networks.draw_voting_weights
    if record.training:
        yield "training", networks.draw_loss_curves


def _draw_scores(record: DecodeRecord) -> Figure:
    scores = record.methods.values()
    figure, _ = plots.plot_intervals(
        list(record.methods),
        [metrics.get_metric(score) for score in scores],
        [score.ci95 for score in scores],
        metrics.get_chance_level(record),
        points=[_list_listener_scores(record, method) for method in record.methods],
        point_label="single listeners",
        measure=metrics.get_metric_name(record),
        limits=None if record.target_column else (0, 1),
    )
    return figure


def _list_listener_scores(record: DecodeRecord, method: str) -> list[float]:
    if record.n_subjects == 1:
        return []
    if method == "evidence":
        return list(map(metrics.get_metric, metrics.select_scored_subjects(record).values()))
    if method not in LISTENER_FIELDS:
        return []
    values = [getattr(score, LISTENER_FIELDS[method]) for score in record.subjects.values()]
    return [value for value in values if value is not None]


def _draw_regression(record: DecodeRecord) -> Figure:
    rows = tables.pool_predictions(record, finding.select_headline_method(record))
    figure, (axes,) = create_panels(1, 1, (3.5, 3.2))
    is_dense = len(rows) > MAX_VECTOR_POINTS
    axes.scatter(rows.truth, rows.predicted, 6, BLUE, alpha=0.5, linewidths=0, rasterized=is_dense)
    limits = [rows.truth.min(), rows.truth.max()]
    axes.plot(limits, limits, color=GREY, linestyle=":")
    (name,) = shorten_labels([record.target_column])
    axes.set(xlabel=name, ylabel=f"predicted {name}")
    return figure


def _draw_confusions(record: DecodeRecord) -> Figure:
    return plots.plot_confusions(tables.count_method_confusions(record))


def _draw_responses(record: DecodeRecord) -> Figure:
    counts = {"listeners' responses": tables.build_response_confusion(record)}
    if "evidence" in record.methods:
        counts["evidence"] = tables.count_method_confusions(record)["evidence"]
    return plots.plot_confusions(counts)


def _draw_pair_rows(record: DecodeRecord) -> Figure:
    labels = dict(zip(record.classes, shorten_labels(record.classes), strict=True))
    names = [
        f"{labels[pair.a]} / {labels[pair.b]}{' *' if pair.distinct else ''}"
        for pair in record.pairs
    ]
    uars, bounds = [pair.uar for pair in record.pairs], [pair.ci95 for pair in record.pairs]
    return plots.plot_intervals(names, uars, bounds, metrics.PAIR_CHANCE)[0]


def _draw_pair_matrix(record: DecodeRecord) -> Figure:
    names = shorten_labels(record.classes)
    side = min(0.8 + 0.16 * len(names) + estimate_label_width(names), 6.4)
    figure, (axes,) = create_panels(1, 1, (side, side))
    uars = np.full((len(names), len(names)), np.nan)
    for pair in record.pairs:
        column, row = sorted(map(record.classes.index, (pair.a, pair.b)))
        uars[row, column] = pair.uar
        if pair.distinct:
            color = "white" if pair.uar > 0.8 else "black"
            axes.text(column, row, "*", color=color, ha="center", va="center", in_layout=False)
    image = axes.imshow(uars, "RdBu", vmin=0, vmax=1, interpolation="none")
    positions = range(len(names))
    axes.set_xticks(positions[:-1], names[:-1], rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(positions[1:], names[1:])
    axes.set(xlim=(-0.5, len(names) - 1.5), ylim=(len(names) - 0.5, 0.5))
    # The upper triangle is empty, so it holds the color bar.
    bar_axes = axes.inset_axes((0.8, 0.55, 0.04, 0.43))
    figure.colorbar(image, bar_axes, label=f"UAR (chance {metrics.PAIR_CHANCE})")
    return figure


def _draw_null_distributions(record: DecodeRecord) -> Figure:
    size = (3.5, 2.4) if len(record.null) == 1 else (2.4, 2.0)
    figure, panels = create_panels(len(record.null), 3, size)
    for axes, method in zip(panels, record.null, strict=True):
        _plot_null_distribution(axes, record, method)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def _plot_null_distribution(axes: Axes, record: DecodeRecord, method: str) -> None:
    score, null = record.methods[method], np.array(record.null[method], float)
    null = null[np.isfinite(null)]
    counts, edges = np.histogram(null, _compute_bin_edges(null))
    axes.stairs(counts, edges, fill=True, color=BLUE, label="permuted labels")
    axes.axvline(metrics.get_metric(score), color=ORANGE, label="true labels", clip_on=False)
    axes.axvline(metrics.get_chance_level(record), color="black", linestyle=":", label="chance")
    p_value = format_p_value(score.p_value, metrics.get_test(record).smallest_p)
    axes.set(title=f"{method}: p = {p_value}", ylabel="permutations")
    axes.set_xlabel(metrics.get_metric_name(record))
    if not record.target_column:
        axes.set_xlim(0, 1)


def _compute_bin_edges(null: np.ndarray) -> np.ndarray:
    """Return bins no narrower than the step between values, which is large with few trials."""
    values = np.unique(null.round(6))
    step = np.median(np.diff(values)) if len(values) > 1 else 0
    width = max(float(step), MIN_BIN_WIDTH)
    return np.arange(values[0] - width / 2, values[-1] + width, width)
