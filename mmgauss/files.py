"""Writing files so that an interruption loses nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mmgauss.errors import InputError


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """Yield a hidden file beside ``path``, with the same suffix, that takes its place once the block has succeeded."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.stem}.{os.getpid()}.partial{path.suffix}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def refuse_existing(*paths: str | Path) -> None:
    """Stop before any work if one of the outputs is already there. Commands skip this under ``--overwrite``."""
    for path in paths:
        if Path(path).exists():
            raise InputError(f"{path} exists: choose another name, or pass --overwrite")
