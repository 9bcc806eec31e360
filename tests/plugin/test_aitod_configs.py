import json
import math
import subprocess
import sys
from copy import deepcopy

import pytest
import torch
from mmdet.registry import MODELS
from mmengine import DefaultScope

from tests.plugin.aitod_runs import CONFIGS, ROOT, load, step_and_score, write_labels


def name(path):
    return path.relative_to(ROOT).with_suffix("").as_posix()


def twin(path):
    """The config for v2 that differs from this one for v1 in its data alone, if there is one."""
    other = path.with_name(path.name.replace("_v1.", "_v2."))
    return other if other != path and other in CONFIGS else None


@pytest.fixture(scope="module")
def labels(data, tmp_path_factory):
    return write_labels(data, tmp_path_factory.mktemp("aitod"))


@pytest.mark.parametrize("path", [path for path in CONFIGS if twin(path)], ids=name)
def test_v1_differs_from_v2_in_its_data_alone(path):
    text = json.dumps(load(path).to_dict()).replace("AI-TOD/", "AI-TODv2/").replace("v1_1.0", "v2_2.0")
    assert text == json.dumps(load(twin(path)).to_dict())


@pytest.mark.parametrize("path", [path for path in CONFIGS if not twin(path)], ids=name)
def test_builds_steps_and_is_scored(path, data, labels, tmp_path):
    with DefaultScope.overwrite_default_scope("mmdet"), torch.device("meta"):
        model = MODELS.build(deepcopy(load(path).model))
    assert {part.num_classes for part in model.modules() if hasattr(part, "num_classes")} - {1} == {8}
    losses, figures = step_and_score(path, data, labels, tmp_path)
    assert all(len(steps) == 2 and all(map(math.isfinite, steps)) for steps in losses.values())
    assert any(max(steps) > 0 for key, steps in losses.items() if "bbox" in key)
    assert len(figures) == 18 and 0 <= figures["aitod/AP"] <= 1


def test_without_mmrotate(data, labels, tmp_path, pytestconfig):
    code = """
import sys
sys.modules["mmrotate"] = None
from pathlib import Path
from tests.plugin.aitod_runs import step_and_score
assert len(step_and_score(*map(Path, sys.argv[1:]))[1]) == 18
"""
    arguments = ROOT / "aitod/faster-rcnn_nwd_v2.py", data, labels, tmp_path
    subprocess.run([sys.executable, "-c", code, *arguments], cwd=pytestconfig.rootpath, check=True)
