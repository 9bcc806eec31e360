"""The manual's code does what it says."""

import re
from runpy import run_path

import pytest
import torch
from mmengine import Config
from mmengine.registry import MODELS
from torch.testing import assert_close

from mmgauss import functional as F
from mmgauss import registry
from tests.functional.textbook import nudged, random_boxes

pytest.importorskip("mmrotate")


def code_of(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def test_the_swap(pytestconfig):
    head = Config.fromstring(code_of(pytestconfig.rootpath / "README.md")[0], ".py").model.bbox_head
    assert head.reg_decoded_bbox is True and head.type == "mmdet.RetinaHead"
    assert type(MODELS.build(head.loss_bbox)).__name__ == "KLDLoss"


def test_adding_a_measure(pytestconfig):
    names = {}
    exec("\n".join(code_of(pytestconfig.rootpath / "docs/adding-a-measure.md")), names)
    loss = MODELS.build(dict(type="mmgauss.CauchySchwarzLoss", reduction="none"))
    del registry.MODELS.module_dict["CauchySchwarzLoss"]
    target = random_boxes(0)
    pred = nudged(target, 0.3)
    p, g = map(F.Gaussian.from_boxes, (pred, target))
    both, offset = p.covariance + g.covariance, p.mean - g.mean
    shape = both.det() / (4 * (p.covariance.det() * g.covariance.det()).sqrt())
    divergence = ((offset * torch.linalg.solve(both, offset)).sum(1) + shape.log()) / 2
    assert_close(loss(pred, target), divergence.log1p())
    assert_close(loss(p, g), divergence.log1p())
    assert names["kept"].tolist() == [0, 2]


def test_the_api_reference_is_current(pytestconfig):
    tool = run_path(str(pytestconfig.rootpath / "tools/api_reference.py"))
    assert tool["PAGE"].read_text(encoding="utf-8") == tool["page"](), "run python tools/api_reference.py"


def test_links_lead_somewhere(pytestconfig):
    root = pytestconfig.rootpath
    for page in [*root.glob("*.md"), *root.glob("docs/*.md"), *root.glob("configs/*/*.md")]:
        for file, section in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            assert (target := page.parent / file if file else page).exists(), (page, file)
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8")) if section else [""]
            assert section in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles], page
