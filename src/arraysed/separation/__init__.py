"""Blind source separation."""

from arraysed.separation.base import SEPARATORS, Separator
from arraysed.separation.directions import DirectionMixture
from arraysed.separation.iva import IVA
from arraysed.separation.waveform import separate

__all__ = ["IVA", "SEPARATORS", "DirectionMixture", "Separator", "separate"]
