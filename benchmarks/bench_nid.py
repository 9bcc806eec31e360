"""Normalised information distance.

`nid(x, y, bins=B)` against Kornia's `normalized_mutual_information_loss`, forward and backward with a gradient for
both float32 signals. Each scales a signal to its own range and shares a sample between its two nearest bins.
`NIDLoss` is timed against Kornia's loss on the same flattened maps. Memory is the peak of what PyTorch has allocated
during one call, from its profiler, with the two gradients and without the inputs.
"""

from functools import partial
from itertools import accumulate

import torch
from kornia.losses import normalized_mutual_information_loss
from torch.profiler import ProfilerActivity, profile

from benchmarks.harness import duration, race, table
from mmgauss.functional import NIDLoss, nid

WORK = [((1_000_000,), 16), ((1_000_000,), 64), ((10_000,), 32), ((4, 3, 200, 200), 32), ((2, 256, 25, 25), 32)]


def step(loss, x, y):
    torch.autograd.grad(loss(x, y).mean(), (x, y))


def peak_megabytes(call):
    with profile(activities=[ProfilerActivity.CPU], profile_memory=True) as profiler:
        call()
    events = [event for event in profiler.profiler.kineto_results.events() if event.name() == "[memory]"]
    return max(accumulate(event.nbytes() for event in sorted(events, key=lambda event: event.start_ns()))) / 1e6


def kornia(x, y, bins):
    first = min(2, x.ndim - 1)
    return normalized_mutual_information_loss(x.flatten(first), y.flatten(first), num_bins=bins)


def run():
    torch.manual_seed(0)
    rows = []
    for shape, bins in WORK:
        x = torch.rand(shape)
        signals = (x * x + 0.1 * torch.randn(shape)).requires_grad_(), x.requires_grad_()
        flat = len(shape) == 1
        losses = partial(kornia, bins=bins), partial(nid, bins=bins) if flat else NIDLoss(bins)
        calls = [partial(step, loss, *signals) for loss in losses]
        (theirs, ours), (their_peak, our_peak) = race(*calls, budget=0.5), map(peak_megabytes, calls)
        work = f"`nid`, {shape[0]:,} samples" if flat else f"`NIDLoss`, {' × '.join(map(str, shape))}"
        times = duration(theirs), duration(ours), f"{theirs / ours:.1f}x"
        rows.append(
            (work, bins, *times, f"{their_peak:,.1f} MB", f"{our_peak:.1f} MB", f"{their_peak / our_peak:.0f}x")
        )
    return table(["Work", "Bins", "Kornia", "mmgauss", "Speed-up", "Kornia's memory", "mmgauss", "Saving"], rows)
