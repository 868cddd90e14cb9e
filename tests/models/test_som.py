import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

import mudsem_torch as ms

POINTS = np.random.default_rng(0).random((3000, 2)) * [2.5, 1] + 1000


@pytest.mark.parametrize(("grid", "neighbours"), [("hexagonal", 6), ("rectangular", 4)])
def test_the_default_grid_is_levys(grid, neighbours):
    positions = ms.SelfOrganizingMap(grid=grid).positions.numpy()
    assert np.unique(positions[:, 1], return_counts=True)[1].tolist() == [50] * 20
    assert np.isclose(cdist(positions, positions), 1).sum(1).max() == neighbours


@pytest.mark.parametrize("grid", ["hexagonal", "rectangular"])
def test_a_pass_and_the_errors_follow_the_equations(grid, device):
    points = np.random.default_rng(0).normal(size=(500, 3))
    som = ms.SelfOrganizingMap(23, grid=grid, radius=2).to(device)
    fitting = som.start_fit(points)
    on_grid = cdist(*[som.positions.cpu()] * 2)
    pull = np.exp(-(on_grid**2) / 8)[:, cdist(points, som.units.cpu()).argmin(1)]
    fitting.step()
    np.testing.assert_allclose(som.units.cpu(), pull @ points / pull.sum(1, keepdims=True), atol=1e-5)

    fitting.run()
    distances, beside = cdist(points, som.units.cpu()), np.isclose(on_grid, 1)
    first, second = distances.argsort(1).T[:2]
    assert som.predict(points).tolist() == first.tolist()
    assert som.hits(points).tolist() == np.bincount(first, minlength=23).tolist()
    assert som.quantisation_error(points) == pytest.approx(distances.min(1).mean(), rel=1e-5)
    assert som.topographic_error(points) == pytest.approx(np.mean(on_grid[first, second] > 1.42))
    heights = (cdist(*[som.units.cpu()] * 2) * beside).sum(1) / beside.sum(1)
    np.testing.assert_allclose(som.u_matrix().cpu(), heights, rtol=1e-4)


def test_a_plane_is_unfolded_about_as_finely_as_by_k_means_and_repeatably(device):
    som, again = (ms.SelfOrganizingMap(90).to(device).fit(POINTS) for _ in range(2))
    assert torch.equal(som.units, again.units)
    assert abs(np.corrcoef(som.transform(POINTS)[:, 0].cpu(), POINTS[:, 0])[0, 1]) > 0.99
    assert som.topographic_error(POINTS) < 0.02
    assert (
        som.quantisation_error(POINTS)
        < 1.1 * KMeans(90, random_state=0).fit(POINTS).transform(POINTS).min(1).mean()
    )


@pytest.mark.parametrize("points", [np.ones((1, 1)), np.ones((5, 3)), np.eye(2)])
@pytest.mark.parametrize("k", [1, 2, 50])
def test_tiny_data(points, k):
    assert ms.SelfOrganizingMap(k).fit(points).quantisation_error(points) < 0.71


def test_misuse_is_named():
    with pytest.raises(ms.MudsemError, match="finite numbers"):
        ms.SelfOrganizingMap(4).fit([[1, np.nan]])
    with pytest.raises(ms.MudsemError, match="not been fitted"):
        ms.SelfOrganizingMap(4).predict(POINTS)
    with pytest.raises(ms.MudsemError, match="takes 2 columns"):
        ms.SelfOrganizingMap(4).fit(POINTS).predict(np.ones((1, 3)))
