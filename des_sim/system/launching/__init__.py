"""Runs a user's kernels in turn on one machine, with a step for each."""
