"""Inspect GPU kernels, and launch them with every argument checked."""
