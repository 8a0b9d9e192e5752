"""The finding, the sections and the tables of `rsa`."""

from collections.abc import Iterator, Mapping

import pandas as pd

from dvfn.errors import format_list
from dvfn.records.inference import ALPHA
from dvfn.records.rsa import CLASS, WHOLE_MASK, ModelFit, RsaRecord, Similarity
from dvfn.report.layout import (
    Section,
    describe_p_value,
    format_count,
    format_interval,
    format_number,
    format_p_value,
)

TITLE = "What the brain's geometry follows"
MAX_PRINTED_ROWS = 30
TESTS_EXPLANATION = (
    "'p listeners' asks whether other listeners would show the correlation with these same "
    "conditions. An unrelated model can pass that by chance. 'p conditions' asks whether the model "
    "beats rearrangements of itself. 'p' is the larger of the two, and all three are corrected."
)


def describe_finding(result: RsaRecord) -> str:
    """Return which models pass both tests, or why none could."""
    fits = _select_headline_fits(result)
    unit = "classes" if result.condition_unit == CLASS else "stimuli"
    scope = f"{len(result.conditions)} {unit} in {format_count(len(result.subjects), 'listener')}"
    subject = f"the distances between {scope}"
    if result.covariates:
        subject += f", with {format_list(result.covariates)} controlled"
    if not fits:
        sentences = [f"No model has a defined correlation with {subject}."]
    else:
        sentences = [*_describe_fits(fits, subject), *_describe_untestable(fits)]
        sentences += _describe_context(result)
    return " ".join(["Simulated data.", *sentences] if result.simulated else sentences)


def list_sections(result: RsaRecord) -> list[Section]:
    """Return the sections on the whole mask, the regions, and the partial correlations."""
    lines = [TESTS_EXPLANATION]
    if result.noise_ceiling:
        lines.insert(0, f"The noise ceiling is r = {format_interval(result.noise_ceiling)}.")
    title = "Models, in all regions together" if result.regions else "Models"
    sections = [Section(title, lines, _format_fits(result.models), ("similarity", "layers"))]
    if result.regions:
        fits = _label_region_fits(result)
        lines = ["The p-values are corrected over all regions and models."]
        printed = len(fits) <= MAX_PRINTED_ROWS
        sections.append(Section("Regions", lines, _format_fits(fits), ("regions",), printed))
    fits = _label_region_fits(result) or result.models
    for title, part, given in (
        ("Controlled", "controlled", format_list(result.covariates)),
        ("Unique parts", "unique", "the other models and any covariates"),
    ):
        if partials := _select_part(fits, part):
            lines = [f"Partial correlations given {given}. An undefined one is left out."]
            printed = len(partials) <= MAX_PRINTED_ROWS
            sections.append(Section(title, lines, _format_fits(partials), printed=printed))
    return [*sections, Section("Distances", [], figures=("matrices",), printed=False)]


def build_tables(result: RsaRecord) -> dict[str, pd.DataFrame]:
    """Return the models' statistics, each listener's r, and the group's mean distances."""
    models, subjects = [], []
    for region, name, part, fit in _iterate_similarities(result):
        key = {"region": region, "model": name, "part": part}
        low, high = fit.ci95 or (None, None)
        p_values = {field: value for field, value in vars(fit).items() if field.startswith("p_")}
        models.append(key | {"similarity": fit.similarity, "low": low, "high": high} | p_values)
        subjects += [key | {"subject": x, "similarity": r} for x, r in fit.subjects.items()]
    distances = pd.DataFrame(result.average_distances(), result.conditions, result.conditions)
    return {
        "models": pd.DataFrame(models),
        "subjects": pd.DataFrame(subjects),
        "distances": distances.reset_index(names="(condition)"),
    }


def is_significant(fit: Similarity) -> bool:
    """Return whether `fit` passes both corrected tests."""
    return fit.p_adjusted is not None and fit.p_adjusted <= ALPHA


def _iterate_similarities(result: RsaRecord) -> Iterator[tuple[str, str, str, Similarity]]:
    regions = {name: region.models for name, region in result.regions.items()}
    for region, fits in ({WHOLE_MASK: result.models} | regions).items():
        for name, fit in fits.items():
            parts = {"total": fit, "controlled": fit.controlled, "unique": fit.unique}
            yield from ((region, name, part, each) for part, each in parts.items() if each)


def _label_region_fits(result: RsaRecord) -> dict[str, ModelFit]:
    return {
        f"{name} in {region}": fit
        for region, geometry in result.regions.items()
        for name, fit in geometry.models.items()
    }


def _select_part(fits: Mapping[str, ModelFit], part: str) -> dict[str, Similarity]:
    return {name: getattr(fit, part) for name, fit in fits.items() if getattr(fit, part)}


def _select_headline_fits(result: RsaRecord) -> dict[str, Similarity]:
    """Return the tests that the finding rests on, from the highest similarity down."""
    fits = _label_region_fits(result) or result.models
    selected = _select_part(fits, "controlled") if result.covariates else fits
    return dict(sorted(selected.items(), key=lambda item: -item[1].similarity))


def _describe_fit(fit: Similarity) -> str:
    clauses = [f"r = {fit.similarity:.2f}"]
    if fit.ci95:
        clauses.append(f"95% interval over listeners {format_interval(fit.ci95)}")
    if fit.p_adjusted is not None:
        clauses.append(f"corrected {describe_p_value(fit.p_adjusted, fit.smallest_p)}")
    return "; ".join(clauses)


def _describe_fits(fits: dict[str, Similarity], subject: str) -> list[str]:
    passing = [name for name, fit in fits.items() if is_significant(fit)]
    if not passing:
        name, fit = next(iter(fits.items()))
        verdict = "was tested against" if fit.p_adjusted is None else "is shown to resemble"
        return [f"No model {verdict} {subject}.", f"The closest is {name} ({_describe_fit(fit)})."]
    best, *others = passing
    sentences = [f"The model {best} resembles {subject} ({_describe_fit(fits[best])})."]
    if others:
        described = [f"{name} (r = {fits[name].similarity:.2f})" for name in others]
        sentences.append(f"So {'do' if len(others) > 1 else 'does'} {format_list(described, 5)}.")
    return sentences


def _describe_untestable(fits: dict[str, Similarity]) -> list[str]:
    untestable = [name for name, fit in fits.items() if (fit.smallest_p or 0) > ALPHA]
    if not untestable:
        return []
    sentences = [
        f"This design cannot test {format_list(untestable, 5)}: too few distinct permutations "
        f"of the conditions or classes exist, or were drawn, to give p ≤ {ALPHA}."
    ]
    tested = {name: fits[name].p_listeners for name in untestable}
    if consistent := [name for name, p in tested.items() if p is not None and p <= ALPHA]:
        sentences.append(
            f"The correlation is consistent over listeners for {format_list(consistent, 5)}, "
            "but that of an unrelated model can be too."
        )
    return sentences


def _describe_context(result: RsaRecord) -> list[str]:
    unique = _select_part(_label_region_fits(result) or result.models, "unique")
    sentences = []
    if passing := [name for name, fit in unique.items() if is_significant(fit)]:
        sentences.append(
            f"A part that no other model explains is shown for {format_list(passing, 5)}."
        )
    if result.noise_ceiling and not result.regions and not result.covariates:
        sentences.append(f"The noise ceiling is {format_interval(result.noise_ceiling)}.")
    return sentences


def _format_fits(fits: Mapping[str, Similarity]) -> pd.DataFrame:
    rows = {
        name: {
            "r": format_number(fit.similarity),
            "95% interval": format_interval(fit.ci95) if fit.ci95 else "n/a",
            "p listeners": format_p_value(fit.p_listeners),
            "p conditions": format_p_value(fit.p_conditions, fit.smallest_p),
            "p": format_p_value(fit.p_adjusted),
        }
        for name, fit in fits.items()
    }
    return pd.DataFrame.from_dict(rows, orient="index")
