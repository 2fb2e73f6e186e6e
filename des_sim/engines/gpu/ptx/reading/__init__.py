"""Reads PTX text into a Module, by recursive descent: a parser generator is too slow for it."""
