"""Joins a kernel and all that it calls into one program, in which nothing has a name but labels."""
