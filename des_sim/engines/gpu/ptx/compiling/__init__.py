"""Turns a user's source into PTX, and asks the assembler about it."""
