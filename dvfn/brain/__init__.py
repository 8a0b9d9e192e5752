"""Decode what a group of listeners heard: study, trials, encoders, fusion, scores."""
