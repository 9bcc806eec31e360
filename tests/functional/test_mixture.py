import numpy as np
import pytest
import torch
from sklearn.mixture import GaussianMixture

from mmgauss.functional.mixture import low_component


def one_by_one(costs):
    x = costs[:, None]
    start = dict(weights_init=[0.5, 0.5], means_init=[x[0], x[-1]], precisions_init=[[1.0], [1.0]])
    mixture = GaussianMixture(2, covariance_type="diag", init_params="random", **start).fit(x)
    low = np.flatnonzero(mixture.predict(x) == 0)
    return {0, *(low[: mixture.score_samples(x)[low].argmax() + 1] if len(low) else ())}


@pytest.mark.filterwarnings("ignore:.*converge")
def test_rows_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    rows = [np.sort(random.exponential(random.choice([0.3, 3]), random.integers(2, 20))) for _ in range(60)]
    padded = torch.nn.utils.rnn.pad_sequence([torch.tensor(row) for row in rows], True, torch.inf)
    assert [set(kept.nonzero()[:, 0].tolist()) for kept in low_component(padded)] == [one_by_one(row) for row in rows]


def test_no_sample_one_sample_and_equal_samples():
    costs = torch.tensor([[torch.inf, torch.inf], [3, torch.inf], [2, 2]])
    assert low_component(costs).tolist() == [[False, False], [True, False], [True, False]]
