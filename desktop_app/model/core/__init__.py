"""Utilities shared by the whole model: arrays, kernels, options, progress, errors and metrics."""
