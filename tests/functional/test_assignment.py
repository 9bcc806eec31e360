import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mmgauss.errors import InputError
from mmgauss.functional.assignment import assign_by_rank, assign_by_threshold
from mmgauss.functional.reach import Reach
from tests.functional.dense import draw, matrix, rank


def closeness(pred, target):
    return 1 / (1 + (pred - target).abs().sum(-1))


@pytest.mark.parametrize("measure", ["nwd", "iou", "kld", "gcd", "probiou", closeness])
@given(
    seed=st.integers(0, 10**6),
    counts=st.sampled_from([(300, 12), (100, 30), (20, 30), (2, 3), (1, 1), (0, 3), (9, 0)]),
    kind=st.sampled_from([4, 5]),
    span=st.sampled_from([20, 200, 900]),
    coarse=st.booleans(),
    topk=st.integers(1, 4),
    chunk=st.sampled_from([None, 2000]),
)
def test_ranking_equals_the_dense_rules(measure, seed, counts, kind, span, coarse, topk, chunk):
    generator = torch.Generator().manual_seed(seed)
    priors, objects = (draw(generator, count, kind, span, coarse) for count in counts)
    labels, scores = torch.randint(3, [counts[1]], generator=generator), matrix(measure, priors, objects)
    for conflicts in ("best", "last"):
        assigned, best = assign_by_rank(priors, objects, Reach(measure), topk, 0.3, conflicts, labels, chunk)
        assert assigned.tolist() == rank(scores, objects, labels, topk, 0.3, conflicts).tolist()
        true = scores.amax(0) if len(objects) else best * 0
        torch.testing.assert_close(best.clamp(min=0.3), true.clamp(min=0.3))


@given(st.integers(0, 10**6))
def test_the_order_of_the_labels_plays_no_part(seed):
    generator = torch.Generator().manual_seed(seed)
    priors, objects = (draw(generator, count, 4, 30, coarse=True).float() for count in (200, 40))
    labels, outcomes = torch.randint(3, [40], generator=generator), []
    for order in (torch.arange(40), torch.randperm(40, generator=generator)):
        assigned = assign_by_rank(priors, objects[order], Reach("nwd"), labels=labels[order])[0]
        winners = order[assigned[assigned > 0] - 1]
        outcomes.append([assigned.clamp(max=1).tolist(), objects[winners].tolist(), labels[winners].tolist()])
    assert outcomes[0] == outcomes[1]


def test_two_objects_that_want_one_prior():
    priors = torch.tensor([[0.0, 0, 8, 8], [6, 0, 14, 8]])
    objects = torch.tensor([[0.0, 0, 8, 8], [1, 0, 9, 8]])

    def assign(objects, conflicts):
        return assign_by_rank(priors, objects, Reach("nwd"), 1, conflicts=conflicts)[0].tolist()

    assert (assign(objects, "best"), assign(objects.flip(0), "best")) == ([1, 2], [2, 1])
    assert assign(objects, "last") == [2, -1]


def test_a_pile_of_equal_objects_all_get_their_priors():
    priors = draw(torch.Generator().manual_seed(0), 2000, 4).float()
    assigned = assign_by_rank(priors, torch.tensor([[90.0, 90, 95, 95]]).repeat(200, 1), Reach("nwd"))[0]
    assert assigned[assigned > 0].bincount()[1:].tolist() == [2] * 200


@pytest.mark.parametrize("odd", [[10.0, 10, 50, 10], [900.0, 900, 910, 910], [torch.nan] * 4])
@pytest.mark.parametrize("chunk", [None, 32])
def test_an_object_that_scores_nothing_claims_nothing(odd, chunk):
    priors = torch.tensor([[0.0, 0, 8, 8], [20, 20, 28, 28], [40, 40, 48, 48]])
    objects = torch.tensor([[0.0, 0, 8, 8], odd])
    assert assign_by_threshold(priors, objects, Reach("iou"), 0.5, 0.4, chunk=chunk)[0].tolist() == [1, 0, 0]
    assert assign_by_rank(priors, objects, Reach("iou"), conflicts="last", chunk=chunk)[0].tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    ("options", "message"), [({"topk": 0}, "topk"), ({"topk": 1.5}, "topk"), ({"conflicts": "lats"}, "mean 'last'")]
)
def test_bad_settings(options, message):
    with pytest.raises(InputError, match=message):
        assign_by_rank(torch.ones(2, 4), torch.ones(2, 4), Reach("nwd"), **options)
