"""The SVMs of Table 2: one per listener, and a second that votes on their outputs."""

import warnings

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped

from dvfn.array_types import AnyArray
from dvfn.brain.data.runs import assign_inner_folds
from dvfn.settings import SvmSettings


def compute_svm_scores(
    features: Float[AnyArray, "trials features"],
    labels: Int[np.ndarray, " trials"],
    train: Bool[np.ndarray, " trials"],
    settings: SvmSettings,
) -> Float[np.ndarray, "trials classes"]:
    """Return the decision values of a one-against-rest linear SVM that is fitted on `train`.

    The features are centred and scaled to a mean squared norm of 1, so that `settings.cost` has
    the same meaning at any width.
    """
    from sklearn.exceptions import ConvergenceWarning  # scikit-learn is slow to import
    from sklearn.svm import LinearSVC

    scores, train_classes = np.zeros((len(labels), labels.max() + 1)), np.unique(labels[train])
    if len(train_classes) < 2:
        return scores
    x = np.asarray(features, np.float64) - np.asarray(features)[train].mean(axis=0)
    x /= np.sqrt((x[train] ** 2).sum(axis=1).mean()) or 1
    class_weight = "balanced" if settings.balance else None
    svm = LinearSVC(C=settings.cost, class_weight=class_weight, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        values = svm.fit(x[train], labels[train]).decision_function(x)
    scores[:] = -1 - np.abs(values).max()  # a permutation can leave a class out of a fold
    scores[:, train_classes] = values if values.ndim == 2 else np.stack([-values, values], axis=1)
    return scores


def compute_listener_scores(
    features: Float[np.ndarray, "trials features"],
    labels: Int[np.ndarray, " trials"],
    train: Bool[np.ndarray, " trials"],
    runs: Shaped[np.ndarray, " trials"],
    settings: SvmSettings,
) -> Float[np.ndarray, "trials classes"]:
    """Return one listener's decision values, for the voting SVM.

    With `settings.out_of_fold`, a training trial is scored by an SVM that was fitted without its
    run, so that the voting SVM's training and test scores have the same distribution. That is
    skipped where the other runs lack a class.
    """
    scores = compute_svm_scores(features, labels, train, settings)
    inner_folds = assign_inner_folds(runs, train)
    inner_tests = [inner_folds == index for index in range(inner_folds.max() + 1)]
    is_complete = all(set(labels[train & ~test]) == set(labels[train]) for test in inner_tests)
    if settings.out_of_fold and is_complete:
        for test in inner_tests:
            scores[test] = compute_svm_scores(features, labels, train & ~test, settings)[test]
    return scores


def predict_by_voting(
    scores: Float[AnyArray, "voters trials classes"],
    labels: Int[np.ndarray, " trials"],
    train: Bool[np.ndarray, "voters trials"],
    test: Bool[np.ndarray, "voters trials"],
    settings: SvmSettings,
) -> Int[np.ndarray, " test_trials"]:
    """Return the classes that an SVM on all voters' `scores` predicts for the `test` trials.

    Outside its `train` and `test` trials, a voter's scores are replaced by their training mean.
    """
    means = (scores * train[..., None]).sum(axis=1) / train.sum(axis=1).clip(1)[:, None]
    features = np.hstack(list((scores - means[:, None]) * (train | test)[..., None]))
    votes = compute_svm_scores(features, labels, np.any(train, axis=0), settings)
    return votes[np.any(test, axis=0)].argmax(axis=1)
