"""Measures by name, and the similarity that each gives an assigner or NMS."""

from collections.abc import Callable
from functools import partial
from inspect import signature
from typing import Any

import torch
from torch import Tensor

from mmgauss.errors import InputError, unknown

from .bhattacharyya import bhattacharyya, hellinger, probiou
from .ewd import ewd_squared
from .gaussian import Boxes
from .gcd import gcd_squared
from .iou import iof, iou
from .kfiou import kfiou, mkiou
from .kld import kld
from .numerics import root
from .p2p import p2p
from .wasserstein import in_units_of, nwd, wasserstein_squared

Measure = Callable[..., Tensor]


def kld_similarity(pred: Boxes, target: Boxes, scale: float = 1 / 4) -> Tensor:
    return (1 + kld(pred, target, scale)).reciprocal()


def gcd_similarity(pred: Boxes, target: Boxes, scale: float = 1 / 4) -> Tensor:
    return torch.exp(-root(gcd_squared(pred, target, scale)))


def ewd_similarity(pred: Tensor, target: Tensor, constant: float = 12.8, variance: float = 1 / 12) -> Tensor:
    return torch.exp(-in_units_of(constant, ewd_squared(pred, target, variance)) / 2)


def p2p_similarity(pred: Tensor, target: Tensor) -> Tensor:
    return (1 + p2p(pred, target)).reciprocal()


_SIMILARITIES: dict[Measure, Measure | None] = {
    iou: iou,
    iof: iof,
    nwd: nwd,
    wasserstein_squared: nwd,
    kld: kld_similarity,
    probiou: probiou,
    bhattacharyya: probiou,
    hellinger: probiou,
    gcd_squared: gcd_similarity,
    ewd_squared: ewd_similarity,
    p2p: p2p_similarity,
    kfiou: None,
    mkiou: None,
}
_NAMES = {name: known for known in _SIMILARITIES for name in (known.__name__, known.__name__.removesuffix("_squared"))}


def by_name(measure: str | Measure) -> Measure:
    """The measure of that name, where ``_squared`` may be left out. A function is returned as it is."""
    if callable(measure):
        return measure
    if str(measure).lower() not in _NAMES:
        raise unknown("measure", measure, _NAMES)
    return _NAMES[measure.lower()]


def similarity(measure: str | Measure, **options: Any) -> Measure:
    """The similarity of a measure, as a function of (pred, target) that runs from 0 to 1 for a perfect match.

    ``wasserstein_squared`` gives ``nwd``; ``bhattacharyya`` and ``hellinger`` give ``probiou``; ``kld`` and ``p2p``
    give 1 / (1 + d); ``gcd_squared`` gives exp(-√d) and ``ewd_squared`` exp(-√d / (2·constant)). A function of your own
    is taken to be a similarity already.

    >>> similarity("kld")(torch.tensor([0.0, 0, 2, 2]), torch.tensor([1.0, 0, 3, 2]))
    tensor(0.6667)
    """
    measure = by_name(measure)
    if isinstance(measure, partial):
        options, measure = measure.keywords | options, measure.func
    found = _SIMILARITIES.get(measure, measure)
    if found is None:
        raise InputError(f"{measure.__name__} ignores the centres, so it cannot assign or suppress boxes: try probiou")
    if measure in _SIMILARITIES:
        accepted = list(signature(found).parameters)[2:]
        for option in options.keys() - accepted:
            raise InputError(f"{measure.__name__} has no option {option!r}; it takes {', '.join(accepted) or 'none'}")
    return partial(found, **options) if options else found
