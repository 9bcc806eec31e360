"""Class names: DOTA's lists, and matching the spellings that people use."""

import re
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from functools import lru_cache

from mmgauss.errors import InputError, unknown

_V1 = (
    *("plane", "baseball-diamond", "bridge", "ground-track-field", "small-vehicle", "large-vehicle", "ship"),
    *("tennis-court", "basketball-court", "storage-tank", "soccer-ball-field", "roundabout", "harbor"),
    *("swimming-pool", "helicopter"),
)
DOTA: dict[str, tuple[str, ...]] = {
    "dota-v1.0": _V1,
    "dota-v1.5": (*_V1, "container-crane"),
    "dota-v2.0": (*_V1, "container-crane", "airport", "helipad"),
}


@lru_cache(4096)
def token(name: str) -> str:
    """``name`` as one field of a line and as part of a file name: 'storage tank' is 'storage-tank'."""
    return re.sub(r'[\s\0-\x1f,;/\\:*?"<>|]+', "-", name).strip("-")


def key(name: str) -> str:
    """What all spellings of a class share: 'Storage Tank', 'storage_tank' and 'storage-tank' are one class."""
    return re.sub(r"[-_]+", "-", token(name)).casefold()


def class_list(classes: str | Iterable[str]) -> tuple[str, ...]:
    """The classes that a setting means: a DOTA version such as 'dota-v1.5', one name, 'a,b', or a list of names."""
    entries = classes.split(",") if isinstance(classes, str) else map(str, classes)
    names = [name.strip() for name in entries if name.strip()]
    if len(names) == 1 and (version := re.fullmatch(r"(?:dota-?v?|v)(\d)(\.\d)?", key(names[0]))):
        if (name := f"dota-v{version[1]}{version[2] or '.0'}") not in DOTA:
            raise unknown("DOTA version", names[0], DOTA)
        return DOTA[name]
    if not names or len({key(name) for name in names}) < len(names):
        raise InputError(f"the classes must be one or more different names, not {names}")
    return tuple(names)


def fitting(names: Iterable[str]) -> tuple[str, ...]:
    """The classes of the first DOTA version that has all of ``names``, or else those names, sorted."""
    found = {key(name): name for name in sorted(names, reverse=True)}
    versions = (classes for classes in DOTA.values() if found.keys() <= set(classes))
    return next(versions, tuple(found[name] for name in sorted(found)))


def describe_strangers(counts: Mapping[str, int], classes: Sequence[str]) -> str:
    """Names that are not among ``classes``, each with its count and the nearest listed name."""
    listed = {key(name): name for name in classes}
    return ", ".join(
        f"{name!r} ({count}; nearest: {listed[get_close_matches(key(name), listed, 1, 0)[0]]!r})"
        for name, count in counts.items()
    )
