"""The interpreter: runs blocks for their values, and records what each warp issues."""
