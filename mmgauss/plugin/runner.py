"""MMEngine's runner, made safe to kill and to hand a stranger's checkpoint, and able to run several ranks on CPUs."""

import atexit
import time
import zipfile
from glob import escape
from pathlib import Path
from typing import Any

import torch.distributed
from mmengine import runner
from mmengine.device import get_device
from mmengine.dist import is_distributed, is_main_process
from mmengine.hooks import CheckpointHook
from mmengine.logging import MessageHub
from mmengine.model import MMDistributedDataParallel, is_model_wrapper, revert_sync_batchnorm
from torch import nn

from mmgauss.errors import InputError
from mmgauss.files import atomic

from .checkpoints import check_weights, plain, running_no_code


def _numbered(folder: Path) -> list[Path]:
    return [*folder.glob("epoch_*.pth"), *folder.glob("iter_*.pth")]


def saved_checkpoints(work_dir: str | Path) -> list[Path]:
    """The checkpoints of a run, the one to resume from first. A kill may leave ``last_checkpoint`` empty."""
    folder = Path(work_dir)
    found = sorted(_numbered(folder), key=lambda path: -path.stat().st_mtime_ns)
    if (pointer := folder / "last_checkpoint").is_file():
        named = Path(pointer.read_text().strip())
        # A folder that was copied or moved still names the place it came from.
        found = [path for path in (folder / named.name, named) if path.is_file()][:1] + found
    return found


class Runner(runner.Runner):
    """The runner of ``mmgauss train`` and ``mmgauss test``."""

    def setup_env(self, env_cfg: dict) -> None:
        if self.distributed and get_device() == "cpu" and not is_distributed():
            if self.launcher != "pytorch":
                raise InputError(f"--launcher {self.launcher} needs GPUs; on CPUs use tools/dist_train.sh")
            torch.distributed.init_process_group("gloo")
        super().setup_env(env_cfg)
        if is_distributed() and torch.distributed.get_backend() == "gloo":
            # Gloo's threads free an exchange's tensors after it has returned, and take the GIL to do so. If Python is
            # shutting down by then, the process aborts. Nothing waits for them: destroy_process_group deadlocks on
            # PyTorch 2.0, and leaves them running while anything refers to the group. So they are given a turn.
            atexit.register(time.sleep, 1)

    def wrap_model(self, model_wrapper_cfg: dict | None, model: nn.Module) -> nn.Module:
        if not self.distributed or get_device() != "cpu" or model_wrapper_cfg is not None:
            return super().wrap_model(model_wrapper_cfg, model)
        unused = self.cfg.get("find_unused_parameters", False)
        return MMDistributedDataParallel(
            module=revert_sync_batchnorm(model), broadcast_buffers=False, find_unused_parameters=unused
        )

    def build_message_hub(self, message_hub: dict | None = None) -> MessageHub:
        # A hub is named by the config's stem and the second, so two quick runs in one process would share their logs.
        MessageHub._instance_dict.pop(self.experiment_name, None)
        return super().build_message_hub(message_hub)

    def dump_config(self) -> None:
        """Into the run's log folder, and when training into the work folder too, where it replaces only a record."""
        if not is_main_process():
            return
        source = Path(self.cfg.filename or "config.py")
        record, beside = Path(self.log_dir, source.name), Path(self.work_dir, source.name)
        self.cfg.dump(str(record))
        earlier = (path.read_bytes() for path in Path(self.work_dir).glob(f"[0-9]*_[0-9]*/{escape(source.name)}"))
        replaceable = not beside.exists() or (beside.resolve() != source.resolve() and beside.read_bytes() in earlier)
        if self._train_loop is not None and replaceable:
            with atomic(beside) as draft:
                draft.write_bytes(record.read_bytes())

    def set_checkpoints_aside(self) -> None:
        """Move an earlier run's checkpoints into the log folder, lest they be resumed or taken for this run's."""
        if is_main_process():
            folder, kept = Path(self.work_dir), Path(self._load_from or "").resolve()
            for path in [*_numbered(folder), *folder.glob("last_checkpoint")]:
                if path.resolve() != kept:
                    path.replace(Path(self.log_dir, f"replaced_{path.name}"))

    def register_hook(self, hook: Any, priority: Any = None) -> None:
        super().register_hook(hook, priority)
        for known in self.hooks:
            # That hook deletes before it saves, so with room for one checkpoint a kill could leave none.
            if isinstance(known, CheckpointHook) and known.max_keep_ckpts == 1:
                known.max_keep_ckpts = 2

    def call_hook(self, fn_name: str, **arguments: Any) -> None:
        super().call_hook(fn_name, **arguments)
        if fn_name == "before_save_checkpoint":
            checkpoint = arguments["checkpoint"]
            checkpoint.update(plain(checkpoint))
            hub = checkpoint["message_hub"]  # Its histories of logged values are gone: the log files have them.
            hub["resumed_keys"] = {key: kept for key, kept in hub["resumed_keys"].items() if key in hub["runtime_info"]}

    def save_checkpoint(self, out_dir: str, filename: str, *arguments: Any, **options: Any) -> None:
        if "://" in str(out_dir):
            super().save_checkpoint(out_dir, filename, *arguments, **options)
        elif is_main_process():
            with atomic(Path(out_dir, filename)) as draft:
                super().save_checkpoint(str(draft.parent), draft.name, *arguments, **options)

    def load_checkpoint(self, filename: str, *arguments: Any, **options: Any) -> dict:
        with running_no_code():
            checkpoint = super().load_checkpoint(filename, *arguments, **options)
        if self._resume and not {"meta", "message_hub", "optimizer"} <= checkpoint.keys():
            raise InputError(f"{filename} holds no state of training to resume: start from it with load_from")
        if self._resume or self._train_loop is None:  # Fine-tuning alone may replace some layers.
            check_weights(self.model.module if is_model_wrapper(self.model) else self.model, checkpoint, filename)
        return checkpoint

    def _init_model_weights(self) -> None:
        with running_no_code():
            super()._init_model_weights()


def last_whole_checkpoint(work_dir: str | Path) -> Path | None:
    """A checkpoint is a zip file, whose directory is written last."""
    found = saved_checkpoints(work_dir)
    whole = next((path for path in found if zipfile.is_zipfile(path)), None)
    if found and whole is None:
        raise InputError(f"no checkpoint in {work_dir} is whole: start again with --overwrite in place of --resume")
    return whole
