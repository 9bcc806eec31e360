import os
from collections import Counter

import numpy as np
import pytest
import torch
from mmengine.logging import HistoryBuffer

from mmgauss.errors import InputError
from mmgauss.plugin.checkpoints import load_weights, read_checkpoint


class MakesAFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.mark.parametrize("zipped", [True, False])
def test_a_stock_checkpoint_is_read_and_none_of_its_code_runs(tmp_path, zipped):
    source, model, path = torch.nn.BatchNorm1d(3), torch.nn.BatchNorm1d(3), tmp_path / "stock.pth"
    torch.nn.init.normal_(source.weight)
    meta = dict(config="raise SystemExit", epoch=3, best=np.float32(0.5), trap=MakesAFolder(tmp_path / "ran"))
    hub = dict(log_scalars=dict(loss=HistoryBuffer([1.0], [1])), table=np.eye(2), milestones=Counter([8, 11]))
    torch.save(dict(state_dict=source.state_dict(), meta=meta, hub=hub), path, _use_new_zipfile_serialization=zipped)
    checkpoint = load_weights(model, path)
    assert torch.equal(model.weight, source.weight) and not (tmp_path / "ran").exists()
    assert checkpoint["meta"] == dict(epoch=3, best=0.5)
    assert checkpoint["hub"] == dict(log_scalars={}, milestones={8: 1, 11: 1})
    assert checkpoint["state_dict"]._metadata[""]["version"] == 2


def test_what_is_no_checkpoint_is_named(tmp_path):
    model, path = torch.nn.Linear(2, 2), tmp_path / "file.pth"
    torch.save(model.state_dict(), path)
    with pytest.raises(InputError, match="does not fit this config: 1 weights differ, first weight"):
        load_weights(torch.nn.Linear(3, 2), path)
    for content in (path.read_bytes()[:200], b"", b"some text"):
        path.write_bytes(content)
        with pytest.raises(InputError, match="file.pth is not a whole checkpoint"):
            read_checkpoint(path)
    torch.save(model, path)
    with pytest.raises(InputError, match="holds no weights"):
        read_checkpoint(path)
    torch.jit.trace(model, torch.zeros(2)).save(str(path))
    with pytest.raises(InputError, match="TorchScript"):
        read_checkpoint(path)
