"""The instructions of tensor cores, in which a warp holds whole matrices."""
