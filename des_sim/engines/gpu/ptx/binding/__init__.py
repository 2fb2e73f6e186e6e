"""Fits a launch to a module: its kernel, its shape, its arguments and its variables."""
