"""Reduces each family of instructions to Kinds. Every module has a table of DECODERS."""
