"""Folds, scores, intervals, permutations and the linear classifier of both halves."""
