"""The joint histogram of two signals."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from mmgauss.errors import InputError

Range = tuple[float, float]

# Float32 counts drift once a cell holds many thousands of samples, so each run of this many has a table of its own.
# The tables also fill in parallel.
_RUN = 4096


def joint_histogram(
    x: Tensor,
    y: Tensor,
    bins: int | tuple[int, int] = 32,
    *,
    weights: Tensor | None = None,
    limits: Range | tuple[Range, Range] | None = None,
    soft: bool = True,
) -> Tensor:
    """The joint probabilities ``(..., bins of x, bins of y)`` of paired samples ``(..., N)``, which broadcast.

    Args:
        bins: One count for both signals, or one for each.
        weights: The samples' shares, not negative. A sample of weight 0 is ignored, even if it is NaN.
        limits: ``(low, high)`` for both signals, or one pair for each; samples outside count as the nearer limit. By
            default each signal's own minimum and maximum.
        soft: Share each sample linearly between the two nearest bin centres of each signal, the first centre being
            ``low`` and the last ``high``. This is differentiable. Otherwise count in bins of equal width.

    >>> joint_histogram(torch.tensor([0.0, 0.5, 1.0, 1.0]), torch.tensor([0.0, 0.0, 1.0, 1.0]), bins=2)
    tensor([[0.3750, 0.0000],
            [0.1250, 0.5000]])
    """
    sizes, ranges = check_binning(bins, limits)
    given = [x, y] if weights is None else [x, y, weights]
    if any(signal.ndim == 0 or signal.shape[-1] != x.shape[-1] for signal in given) or x.shape[-1] == 0:
        raise InputError(f"expected equally many samples, one or more, got shapes {[tuple(s.shape) for s in given]}")
    dtype = torch.float64 if torch.float64 in (x.dtype, y.dtype) else torch.float32
    try:
        x, y, *shares = torch.broadcast_tensors(*(signal.to(dtype) for signal in given))
    except RuntimeError:
        raise InputError(f"the shapes {[tuple(s.shape) for s in given]} do not broadcast") from None
    if shares:
        if (shares[0] < 0).any():
            raise InputError("the samples' weights must not be negative")
        # An ignored sample stands in for the heaviest one, so that it can neither widen the range nor spread a NaN.
        heaviest = shares[0].argmax(-1, keepdim=True)
        used = shares[0] != 0
        x, y = (s.where(used, s.gather(-1, heaviest).detach().nan_to_num()) for s in (x, y))
    (row, down), (column, across) = (
        _locate(signal, size, span, soft) for signal, size, span in zip((x, y), sizes, ranges, strict=True)
    )
    cell = column.add_(row, alpha=sizes[1]).nan_to_num_().long()
    share = shares[0] if shares else 1
    if not soft:
        # The fractions only carry a NaN sample through to the result.
        return normalised(_count(cell, (down + across).detach() * 0 + share, sizes), (-2, -1))
    lower = down * share if shares else down
    upper = share - lower
    upper_right, lower_right = upper * across, lower * across
    corners = torch.stack([upper - upper_right, upper_right, lower - lower_right, lower_right])
    # All four are counted in the upper left cell, and then moved to their own.
    tables = zip(_count(cell.expand_as(corners), corners, sizes), (0, 0, 1, 1), (0, 1, 0, 1), strict=True)
    return normalised(torch.stack([pad(table, (j, -j, i, -i)) for table, i, j in tables]).sum(0), (-2, -1))


def check_binning(
    bins: int | tuple[int, int], limits: Range | tuple[Range, Range] | None
) -> tuple[tuple[int, int], list[Range | None]]:
    """The number of bins and the range of each of the two signals."""
    sizes = tuple(bins) if isinstance(bins, tuple | list) else (bins, bins)
    if len(sizes) != 2 or not all(hasattr(size, "__index__") and 2 <= size <= 4096 for size in sizes):
        raise InputError(f"bins must be a whole number from 2 to 4096, or two of them, got {bins!r}")
    if limits is None:
        return (sizes[0], sizes[1]), [None, None]
    try:
        spans = torch.tensor(limits, dtype=torch.float64)
        valid = spans.shape in ((2,), (2, 2)) and spans.isfinite().all() and (spans.diff() > 0).all()
    except (TypeError, ValueError):
        valid = False
    if not valid:
        raise InputError(f"limits must be (low, high) with low < high, or two such pairs, got {limits!r}")
    return (sizes[0], sizes[1]), [(low, high) for low, high in spans.expand(2, 2).tolist()]


def normalised(counts: Tensor, dim: int | tuple[int, ...]) -> Tensor:
    """Counts as probabilities along ``dim``. A histogram of nothing stays zero."""
    total = counts.sum(dim, keepdim=True)
    return counts / total.masked_fill(total == 0, 1)


def _locate(signal: Tensor, bins: int, limits: Range | None, soft: bool) -> tuple[Tensor, Tensor]:
    """Each sample's bin (as a float), and how far it lies towards the next one."""
    steps = bins - 1 if soft else bins
    if limits is None:
        plain = signal.detach()
        ends = signal.gather(-1, torch.stack([plain.min(-1).indices, plain.max(-1).indices], -1))
        above, width = signal - ends[..., :1], ends.diff()
        flat = width < 1e8 * torch.finfo(width.dtype).tiny  # too narrow to divide by
        width = width.masked_fill(flat, 1)
        # This is steps / width, whose own gradient squares the width and overflows on the tail of a softmax.
        gain: Tensor | float = (steps / width.detach()).masked_fill(flat, 0) * (width.detach() / width)
    else:
        above, gain = signal.clamp(*limits) - limits[0], steps / (limits[1] - limits[0])
        width = signal.new_full((), limits[1] - limits[0])
    # A rounded gain would drop a whole number on the edge of a hard bin into the bin below.
    position = above * gain if soft else above * steps / width
    index = position.detach().floor().clamp_(max=steps - 1)
    # Rounding may carry the maximum a hair past the last centre, which would give its neighbour a negative share.
    fraction = position - index
    fraction.detach().clamp_(max=1)
    return index, fraction


def _count(cell: Tensor, mass: Tensor, sizes: tuple[int, int]) -> Tensor:
    """Add up each sample's mass in its cell."""
    cells, samples = sizes[0] * sizes[1], cell.shape[-1]
    run = max(_RUN, 4 * cells)

    def scatter(cell: Tensor, mass: Tensor) -> Tensor:
        return mass.new_zeros(*mass.shape[:-1], cells).scatter_add_(-1, cell, mass)

    if samples <= run:
        return scatter(cell, mass).unflatten(-1, sizes)
    runs = -(-samples // run)
    parts = [samples - samples % runs, samples % runs]
    if not parts[1]:
        return scatter(cell.unflatten(-1, (runs, -1)), mass.unflatten(-1, (runs, -1))).sum(-2).unflatten(-1, sizes)
    (cell, last_cells), (mass, last_masses) = cell.split(parts, -1), mass.split(parts, -1)
    return _count(cell, mass, sizes) + _count(last_cells, last_masses, sizes)
