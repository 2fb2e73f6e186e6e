"""From statements to the ops that the interpreter runs."""
