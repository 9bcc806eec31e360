"""Entropy and the measures built on it, in nats.

Each takes either a joint histogram ``(..., A, B)`` of counts or probabilities, or two signals ``(..., N)`` with the
options of :func:`joint_histogram`, and returns one value per leading index.
"""

from typing import Any

import torch
from torch import Tensor

from mmgauss.errors import InputError, unknown
from mmgauss.functional.histogram import joint_histogram, normalised

NID_FORMS = ("joint", "max")


def entropy(x: Tensor, y: Tensor | None = None, *, dim: int | tuple[int, ...] | None = None, **options: Any) -> Tensor:
    """H = −Σ p ln p (Shannon, 1948), over the last two dimensions of a histogram, or over its only one, or ``dim``.

    >>> entropy(torch.tensor([[1, 1], [2, 0]]), dim=-1)
    tensor([0.6931, 0.0000])
    """
    counts = _histogram(x, y, options)
    return _entropy(counts, dim if dim is not None else -1 if counts.ndim == 1 else (-2, -1))


def mutual_information(x: Tensor, y: Tensor | None = None, **options: Any) -> Tensor:
    """I = H(X) + H(Y) − H(X, Y)."""
    first, second, both = _entropies(x, y, options)
    return (first + second - both).clamp(min=0)


def variation_of_information(x: Tensor, y: Tensor | None = None, **options: Any) -> Tensor:
    """VI = H(X | Y) + H(Y | X), a metric (Meilă, 2003)."""
    first, second, both = _entropies(x, y, options)
    return (2 * both - first - second).clamp(min=0)


def nid(x: Tensor, y: Tensor | None = None, *, form: str = "joint", **options: Any) -> Tensor:
    """The normalised information distance, a metric: 0 if each signal determines the other, 1 if they are independent.

    ``form='joint'`` is VI / H(X, Y) (Li et al., 2001). ``form='max'`` is max(H(X | Y), H(Y | X)) / max(H(X), H(Y))
    (Li et al., 2004), which has a kink where H(X) = H(Y). Two signals that each fill one bin are at distance 0.

    >>> labels = torch.tensor([0, 0, 1, 1, 2, 2])
    >>> nid(labels, torch.stack([2 - labels, torch.arange(6) % 2]), bins=3, soft=False).round(decimals=4)
    tensor([0., 1.])
    """
    if form not in NID_FORMS:
        raise unknown("form of NID", form, NID_FORMS)
    first, second, both = _entropies(x, y, options)
    whole = both if form == "joint" else torch.maximum(first, second)
    return ((whole - (first + second - both)) / whole.masked_fill(whole == 0, 1)).clamp(0, 1)


def nmi(x: Tensor, y: Tensor | None = None, **options: Any) -> Tensor:
    """Normalised mutual information (H(X) + H(Y)) / H(X, Y), from 1 to 2 (Studholme et al., 1999). It is 2 − NID."""
    return 2 - nid(x, y, form="joint", **options)


def _histogram(x: Tensor, y: Tensor | None, options: dict[str, Any]) -> Tensor:
    if y is not None:
        return joint_histogram(x, y, **options)
    if options:
        raise InputError(f"{', '.join(options)} can only be given with two signals: a single argument is a histogram")
    if (x < 0).any():
        raise InputError("a single argument is a histogram, and cannot be negative: pass two signals to compare them")
    return x if x.dtype == torch.float64 else x.float()


def _entropy(counts: Tensor, dim: int | tuple[int, ...]) -> Tensor:
    p = normalised(counts, dim)
    # An empty cell adds nothing, and its infinite slope is taken as 0.
    return 0 - (p * p.masked_fill(p == 0, 1).log()).sum(dim)


def _entropies(x: Tensor, y: Tensor | None, options: dict[str, Any]) -> tuple[Tensor, Tensor, Tensor]:
    joint = _histogram(x, y, options)
    if joint.ndim < 2:
        raise InputError(f"expected a joint histogram (..., A, B) or two signals, got shape {tuple(joint.shape)}")
    return _entropy(joint.sum(-1), -1), _entropy(joint.sum(-2), -1), _entropy(joint, (-2, -1))
