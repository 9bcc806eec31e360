"""The configs that come with the package."""

from pathlib import Path

from mmgauss.errors import InputError, unknown

_PACKAGE = Path(__file__).resolve().parent
# A wheel has them inside the package, a checkout beside it.
FOLDER = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


def names() -> list[str]:
    """Such as 'ssdd/retinanet_kld'."""
    paths = (path.relative_to(FOLDER).with_suffix("") for path in FOLDER.rglob("*.py"))
    return sorted(path.as_posix() for path in paths if not any(part.startswith("_") for part in path.parts))


def find_config(name: str | Path) -> Path:
    """The file ``name``, or else the bundled config of that name."""
    if Path(name).is_file():
        return Path(name)
    short = Path(name).as_posix().removeprefix("configs/").removesuffix(".py")
    if short in names():
        return FOLDER / f"{short}.py"
    if Path(name).suffix:
        raise InputError(f"no config at {name}; `mmgauss config` lists the bundled ones")
    raise unknown("config", str(name), names())


def run_name(config: str | Path) -> str:
    """The config's stem, after its folder's name where several bundled configs share that stem."""
    path = Path(config).resolve()
    shared = path.is_relative_to(FOLDER) and sum(Path(name).name == path.stem for name in names()) > 1
    return f"{path.parent.name}_{path.stem}" if shared else path.stem
