"""The two lines of OpenMMLab. They share their import names, so installing one overwrites the other's files."""

from importlib import metadata

# For each import name, the release that `mmgauss setup` installs.
MAINTAINED = {
    "mmengine": "onedl-mmengine==0.10.12",
    "mmcv": "onedl-mmcv==2.3.6",
    "mmdet": "onedl-mmdetection==3.5.1",
    "mmrotate": "onedl-mmrotate==1.2.1",
}
OFFICIAL = {
    "mmengine": ["mmengine", "mmengine-lite"],
    "mmcv": ["mmcv", "mmcv-full", "mmcv-lite"],
    "mmdet": ["mmdet"],
    "mmrotate": ["mmrotate"],
}


def version(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


def installed(module: str) -> dict[str, str]:
    """The distributions that provide an import name, with their versions."""
    names = [MAINTAINED[module].partition("==")[0], *OFFICIAL[module]]
    return {name: found for name in names if (found := version(name))}


def official() -> list[str]:
    """The installed distributions of the official line."""
    return [name for module in OFFICIAL for name in installed(module) if name in OFFICIAL[module]]
