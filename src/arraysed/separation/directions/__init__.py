"""Separation by a mixture model whose classes start from the directions that sound comes from."""

from arraysed.separation.directions.separator import DirectionMixture

__all__ = ["DirectionMixture"]
