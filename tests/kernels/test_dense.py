import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

from mudsem_torch.kernels import moments
from mudsem_torch.kernels.nearest import nearest_units


@pytest.mark.parametrize(("rows", "width"), [(5, 1), (700, 48), (9000, 51), (3000, 130)])
@pytest.mark.parametrize("small_work", [0, np.inf], ids=["compiled", "torch"])
def test_second_moments_are_each_subsets_own(small_work, rows, width, device, monkeypatch):
    monkeypatch.setattr(moments, "SMALL_WORK", small_work)
    random = np.random.default_rng(0)
    data = random.normal(size=(rows, width)).astype(np.float32)
    data[0] *= 1e6  # which must not drown the subsets that leave it out
    halves, folds = random.random((9, rows)) < 0.5, np.arange(rows) % 20 != np.arange(20)[:, None]
    subsets = np.r_[halves, ~halves[:3], folds, np.ones((1, rows), bool), np.zeros((1, rows), bool)]
    found = moments.second_moments(torch.from_numpy(data).to(device), subsets).cpu()
    for product, subset in zip(found, subsets, strict=True):
        own = data[subset].astype(float)
        np.testing.assert_allclose(product, own.T @ own, atol=3e-6 * np.square(own).sum(0).max())


@pytest.mark.parametrize(("points", "width", "count"), [(0, 3, 1), (1, 1, 1), (2500, 40, 1), (2500, 7, 2)])
def test_nearest_units_far_from_the_origin(points, width, count, device):
    random = np.random.default_rng(0)
    some, units = (random.normal(size=(width, size)).astype(np.float32).T + 1000 for size in (points, 999))
    found = nearest_units(*(torch.from_numpy(part).to(device) for part in (some, units)), count).cpu().numpy()
    distances = cdist(some, units)
    np.testing.assert_allclose(
        np.take_along_axis(distances, found, 1), np.sort(distances)[:, :count], atol=1e-4
    )


def test_nearest_units_under_a_callers_inference_mode_and_autocast(device):
    points, units = torch.randn(20_000, 8, device=device), torch.randn(1000, 8, device=device)
    for count in (1, 2):
        with torch.inference_mode(), torch.autocast(device.type):
            found = nearest_units(points, units, count)
        assert torch.equal(found, nearest_units(points, units, count))
