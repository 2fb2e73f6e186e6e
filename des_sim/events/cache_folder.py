"""Where compiled code is kept between runs."""

import os
from pathlib import Path

import platformdirs


def cache_folder(*names: str) -> Path:
    """Return a path within the user's cache. It need not exist."""
    root = os.environ.get("DES_SIM_CACHE") or platformdirs.user_cache_dir("des_sim")
    return Path(root, *names).absolute()


def writable_cache_folder(*names: str) -> Path | None:
    """Return a folder within the user's cache, or None if it cannot be written."""
    folder = cache_folder(*names)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None
