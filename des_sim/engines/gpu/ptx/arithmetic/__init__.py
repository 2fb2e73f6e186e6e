"""The instructions that turn registers into registers within a lane."""
