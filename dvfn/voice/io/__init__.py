"""Clips, manifests, network weights and saved models on disk."""
