"""Calling a test's function on two ranks, each a process of its own."""

import json
import os
import runpy
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path


def on_two_ranks(function, argument, folder):
    """What ``function(Path(argument))`` returns on each rank, by way of JSON files in ``folder``."""
    command = [sys.executable, "-m", __name__, function.__code__.co_filename, function.__name__, argument]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    with ExitStack() as stack:
        ranks = [stack.enter_context(subprocess.Popen([*command, rank], cwd=folder, env=environment)) for rank in "01"]
        for rank in ranks:
            stack.callback(rank.kill)
        assert [rank.wait(300) for rank in ranks] == [0, 0]
    return [json.loads((folder / f"{rank}.json").read_text()) for rank in "01"]


if __name__ == "__main__":
    import torch.distributed

    import tests.conftest  # noqa: F401

    file, name, argument, rank = sys.argv[1:]
    function = runpy.run_path(file)[name]
    torch.distributed.init_process_group("gloo", Path("store").resolve().as_uri(), rank=int(rank), world_size=2)
    Path(f"{rank}.json").write_text(json.dumps(function(Path(argument))))
    torch.distributed.barrier()
    os._exit(0)  # Python's own shutdown races with gloo's threads: see Runner.setup_env.
