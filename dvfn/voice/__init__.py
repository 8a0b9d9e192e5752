"""Tell affect vocalizations apart: network outputs, projections, densities, verdicts."""
