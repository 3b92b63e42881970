"""The folder that holds fetched systems, and whatever is derived from models."""

import os
from pathlib import Path

import platformdirs

from kflows_cli.errors import KflowsError


def cache_folder(cache: Path | None) -> Path:
    return Path(cache or os.environ.get("KFLOWS_CACHE") or platformdirs.user_cache_dir("kflows")).expanduser()


def prepare_folder(folder: Path) -> None:
    """Fail before the integration, not after it."""
    remedy = "Choose another with --cache or KFLOWS_CACHE."
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise KflowsError(f"Cannot create the cache folder {folder}: {error.strerror}. {remedy}") from error
    if not os.access(folder, os.W_OK):
        raise KflowsError(f"Cannot write in the cache folder {folder}: permission denied. {remedy}")
