import atexit
import time
from unittest.mock import Mock

import pytest
from mmengine import runner
from torch import distributed

from mmgauss.plugin.runner import Runner


@pytest.mark.parametrize("backend, pauses", [("gloo", 1), ("nccl", 0), (None, 0)])
def test_gloos_threads_get_a_turn_before_python_shuts_down(monkeypatch, backend, pauses):
    monkeypatch.setattr("mmgauss.plugin.runner.is_distributed", lambda: backend is not None)
    monkeypatch.setattr(distributed, "get_backend", lambda: backend)
    monkeypatch.setattr(runner.Runner, "setup_env", Mock())
    monkeypatch.setattr(atexit, "register", register := Mock())
    Runner.setup_env(Mock(Runner, distributed=backend is not None), {})
    assert [call.args[0] for call in register.call_args_list] == [time.sleep] * pauses
