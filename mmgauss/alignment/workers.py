"""Spreading the search over the cores."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import torch
from threadpoolctl import threadpool_limits

Each = Callable[[Callable, Iterable], list]


@contextmanager
def workers(tick: Callable[[], object]) -> Iterator[Each]:
    """Yield a parallel ``map`` that calls ``tick`` after each item. A task must not call it in turn.

    The search is thousands of small operations. If PyTorch and SciPy's BLAS each spread those over the cores, their
    waiting threads fight and it takes twice as long as on one. So within the block each core takes whole tasks.
    """
    threads = torch.get_num_threads()
    pool = ThreadPoolExecutor(min(threads, 4))

    def each(task: Callable, items: Iterable) -> list:
        results = []
        for result in pool.map(task, items):
            results.append(result)
            tick()
        return results

    torch.set_num_threads(1)
    try:
        with threadpool_limits(1, "blas"):
            yield each
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)
