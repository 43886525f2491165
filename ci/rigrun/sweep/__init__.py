"""Serving benchmarks in the manner of InferenceX: configs become rows, and the results of rows become tables."""
