"""Checkpoints that hold plain data, and a reader that runs no code from a file.

``weights_only=True`` cannot serve: it refuses stock checkpoints, MMEngine adds ``getattr`` to its allow-list, and it
can be bypassed before PyTorch 2.6.
"""

import pickle
import zipfile
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from mmengine.runner.checkpoint import CheckpointLoader, _load_checkpoint_to_model
from torch import nn

from mmgauss.errors import InputError

_torch_load = torch.load


class _Inert:
    """Stands for any class or function that a file names, and swallows whatever is done to it."""

    def __init__(self, *arguments: Any, **_: Any) -> None:
        self.arguments = arguments

    def _ignore(self, *_: Any, **__: Any) -> None:
        pass

    __call__ = __setstate__ = __setitem__ = append = extend = _ignore


_BUILDERS = {
    "_codecs.encode": lambda text, _: text.encode("latin-1"),
    "collections.Counter": dict,
    "multiarray.scalar": lambda dtype, data: np.frombuffer(data, str(dtype.arguments[0])).item(),
    "torch._utils._rebuild_parameter": lambda tensor, *_: tensor,
    "torch._utils._rebuild_tensor": torch._utils._rebuild_tensor,
    "torch._utils._rebuild_tensor_v2": lambda *layout: torch._utils._rebuild_tensor(*layout[:4]),
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict
        builder: Any = _BUILDERS.get(f"{module}.{name}".removeprefix("numpy.core.").removeprefix("numpy._core."))
        # A pickle can set attributes on what it names, so each name gets an object of its own.
        return type("Inert", (_Inert,), {}) if builder is None else lambda *arguments: builder(*arguments)


_PICKLE = SimpleNamespace(
    __name__="pickle", Unpickler=_Unpickler, load=lambda file, **options: _Unpickler(file, **options).load()
)
_DROPPED = object()


def plain(value: Any) -> Any:
    """``value`` in tensors and built-in types. NumPy's become Python's, and entries of any other type are left out."""
    if value is None or type(value) in (bool, int, float, str) or isinstance(value, torch.Tensor):
        return value
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, Mapping):
        entries = {key: item for key, raw in value.items() if (item := plain(raw)) is not _DROPPED}
        if not isinstance(value, OrderedDict):
            return entries
        ordered: Any = OrderedDict(entries)
        if "_metadata" in vars(value):  # The versions of a state dict's layers.
            ordered._metadata = plain(vars(value)["_metadata"])
        return ordered
    if isinstance(value, list | tuple):
        items = [plain(item) for item in value]
        return _DROPPED if any(item is _DROPPED for item in items) else items if isinstance(value, list) else (*items,)
    return _DROPPED


def _load(file: Any, map_location: Any = None, *_: Any, **__: Any) -> dict:
    try:
        if zipfile.is_zipfile(file):
            with zipfile.ZipFile(file) as archive:
                if any(name.endswith("constants.pkl") for name in archive.namelist()):
                    raise ValueError("it is a TorchScript program")
        if hasattr(file, "seek"):
            file.seek(0)
        checkpoint = plain(_torch_load(file, map_location or "cpu", pickle_module=_PICKLE, weights_only=False))
    except Exception as error:  # A damaged pickle can raise anything.
        raise InputError(f"{file} is not a whole checkpoint: {str(error).partition('.')[0]}") from error
    if not isinstance(checkpoint, dict):
        raise InputError(f"{file} holds no weights, but an object that would have to run code")
    if isinstance(checkpoint.get("meta"), dict):
        checkpoint["meta"].pop("config", None)  # Runner.resume would execute it.
    return checkpoint


@contextmanager
def running_no_code() -> Iterator[None]:
    """Within this block MMEngine reads checkpoints our way. Its many loaders have no other seam in common."""
    with patch("torch.load", _load):
        yield


def read_checkpoint(path: str | Path) -> dict:
    """The plain data of a checkpoint, ours or a stock one, from a file or a URL."""
    with running_no_code():
        return CheckpointLoader.load_checkpoint(str(path), "cpu")


def check_weights(model: nn.Module, checkpoint: dict, path: str | Path) -> None:
    """Refuse a checkpoint that would leave some of the model's parameters random."""
    stored = {
        str(key).removeprefix("module."): value for key, value in checkpoint.get("state_dict", checkpoint).items()
    }
    misfits = [name for name, value in model.named_parameters() if getattr(stored.get(name), "shape", 0) != value.shape]
    if misfits:
        raise InputError(f"{path} does not fit this config: {len(misfits)} weights differ, first {misfits[0]}")


def load_weights(model: nn.Module, path: str | Path) -> dict:
    """Load all of a model's weights, and return the checkpoint."""
    checkpoint = _load_checkpoint_to_model(model, read_checkpoint(path))
    check_weights(model, checkpoint, path)
    return checkpoint
