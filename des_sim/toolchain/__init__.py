"""What the engines share in compiling a user's source."""
