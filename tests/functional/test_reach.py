import pytest
import torch

from mmgauss.functional.reach import Reach
from tests.functional.dense import draw, matrix

MEASURES = [
    *((name, {}) for name in ("iou", "iof", "nwd", "kld", "gcd", "probiou", "ewd", "p2p")),
    *((name, {"scale": 2.0}) for name in ("kld", "gcd", "probiou")),
    ("nwd", {"constant": 40}),
    ("ewd", {"constant": 40, "variance": 0}),
]


@pytest.mark.parametrize("kinds", [(4, 4), (5, 5), (4, 5), (8, 8), (7, 7)])
@pytest.mark.parametrize(("measure", "options"), MEASURES)
def test_no_pair_above_its_floor_is_missed(measure, options, kinds):
    if 7 in kinds and measure in ("ewd", "p2p"):
        kinds = (5, 8)
    generator = torch.Generator().manual_seed(0)
    preds, targets = (draw(generator, count, kind, 60) for count, kind in zip((150, 60), kinds, strict=True))
    # Shifted copies come closest to the bound.
    shifted = targets.repeat(3, 1)
    shifted[:, {4: [0, 2], 8: [0, 2, 4, 6]}.get(kinds[1], [0])] += 9 * torch.rand(180, 1, generator=generator)
    preds = torch.cat([preds, shifted]) if kinds[0] == kinds[1] else preds
    floor = torch.rand(60, generator=generator, dtype=torch.float64).square() * (torch.arange(60) > 0)
    scores = matrix(measure, preds, targets, **options)
    for floors in (floor, floor * 0 + 0.4):
        i, j, found = map(torch.cat, zip(*Reach(measure, **options).pairs(preds, targets, floors, 999), strict=True))
        assert (
            torch.stack([i, j], 1).tolist() == ((scores >= floors[:, None]) & (scores >= 2.0**-1022)).nonzero().tolist()
        )
        torch.testing.assert_close(found, scores[i, j])
