"""Reading a config, and finding its faults before any long work."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mmengine import Config
from mmengine.registry import MODELS, Registry, init_default_scope

from mmgauss import registry
from mmgauss.bundled import find_config
from mmgauss.errors import InputError, unknown

_PARTS = ("train", "val", "test")


@contextmanager
def blaming(subject: object) -> Iterator[None]:
    """Turn what OpenMMLab raises over a wrong setting into one line about ``subject``."""
    try:
        yield
    except (InputError, ImportError):
        raise
    except (
        AssertionError,
        AttributeError,
        LookupError,
        NameError,
        OSError,
        SyntaxError,
        TypeError,
        ValueError,
    ) as error:
        reason = " ".join(str(error).split()).partition(" Please check whether")[0]
        raise InputError(f"{subject}: {type(error).__name__}: {reason}") from error


def sections(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """Every dict within ``value``, with the key that it stands under."""
    if isinstance(value, Mapping):
        yield key, value
        for name, item in value.items():
            yield from sections(item, str(name))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from sections(item, key)


def _datasets(config: Config, part: str) -> list[Any]:
    found = sections(config.get(f"{part}_dataloader"))
    return [section for key, section in found if key in ("dataset", "datasets") and "pipeline" in section]


def _move_data(config: Config, root: Path) -> None:
    datasets = [dataset for part in _PARTS for dataset in _datasets(config, part) if "data_root" in dataset]
    if not datasets:
        raise InputError("--data-root has nothing to replace: no dataset of this config has a data_root")
    old_roots = {Path(dataset["data_root"]) for dataset in datasets if dataset["data_root"]}
    for dataset in datasets:
        dataset["data_root"] = str(root)
    for _, metric in sections([config.get(f"{part}_evaluator") for part in _PARTS]):
        for old in old_roots:
            if isinstance(metric.get("ann_file"), str) and Path(metric["ann_file"]).is_relative_to(old):
                metric["ann_file"] = str(root / Path(metric["ann_file"]).relative_to(old))
                break


def load_config(
    path: str | Path, cfg_options: Mapping[str, Any] | None = None, data_root: str | Path | None = None
) -> Config:
    """A config file or a bundled config, with its data under ``data_root`` and then ``cfg_options`` applied."""
    file = find_config(path)
    with blaming(path):
        config = Config.fromfile(file)
        if data_root is not None:
            _move_data(config, Path(data_root))
        config.merge_from_dict(dict(cfg_options or {}))
    if "model" not in config:
        raise InputError(f"{path} defines no model")
    return config


def check_data(config: Config, parts: Iterable[str]) -> None:
    for dataset in (dataset for part in parts for dataset in _datasets(config, part)):
        root = dataset.get("data_root") or ""
        if dataset.get("backend_args") or "://" in root:
            continue
        for name in ["", dataset.get("ann_file"), *dataset.get("data_prefix", {}).values()]:
            if isinstance(name, str) and "://" not in name and not Path(root, name).exists():
                raise InputError(f"no data at {Path(root, name)}: say where it is with --data-root")


@contextmanager
def _registry_of(config: Config, key: str, section: Mapping[str, Any]) -> Iterator[Registry]:
    """The registry that would build a section of the model. What goes wrong in the block is blamed on ``key``."""
    with blaming(key), MODELS.switch_scope_and_registry(section.get("_scope_", config.get("default_scope"))) as own:
        yield own


def check_voting(config: Config) -> None:
    """MMDetection ignores what it does not know in ``test_cfg``, so a head that cannot vote would not say so."""
    if all(section.get("vote_thr") is None for _, section in sections(config.model)):
        return
    for key, head in sections(config.model):
        if "bbox_head" not in key or not isinstance(name := head.get("type"), str):
            continue
        with _registry_of(config, key, head) as own:
            if (kind := own.get(name)) and not getattr(kind, "votes", False):
                raise InputError(f"{name} cannot vote: set vote_thr to None")


def check_losses(config: Config) -> None:
    if config.get("default_scope"):
        init_default_scope(config.default_scope)
    for key, section in sections(config.model):
        name = section.get("type")
        if "loss" not in key or not isinstance(name, str):
            continue
        with _registry_of(config, key, section) as own:
            if own.get(name) is None:
                ours = [f"mmgauss.{loss}" for loss in registry.MODELS.module_dict if loss.endswith("Loss")]
                raise unknown("loss", name, [*ours, *(loss for loss in own.module_dict if loss.endswith("Loss"))])
            own.build(dict(section))
