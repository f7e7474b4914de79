"""Finds the models and terrain pieces in a levelled surface."""

from meshlos.detect.pipeline import Detection, detect, detect_in_detail

__all__ = ["Detection", "detect", "detect_in_detail"]
