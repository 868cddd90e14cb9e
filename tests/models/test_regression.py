"""PLS, ridge, the kernel machines and the SVMs, against scikit-learn and by hand."""

import numpy as np
import pytest
import torch
from sklearn import linear_model, svm
from sklearn.cross_decomposition import PLSRegression
from sklearn.metrics import r2_score, roc_auc_score

import mudsem_torch as ms
from mudsem_torch.models.cross_indexing import cross_index
from mudsem_torch.models.linear import PENALTIES, LinearSVR, Ridge
from mudsem_torch.models.radial import KernelRidge, RadialSVR, relief
from mudsem_torch.models.scaling import Standardiser
from mudsem_torch.models.svm import LinearSVM, StackedSVM


def data(rows=200, width=12, seed=0):
    random = np.random.default_rng(seed)
    features = random.normal(size=(rows, width)) @ random.normal(size=(width, width)) + 50
    targets = features @ random.normal(size=(width, 3)) + 9 * random.normal(size=(rows, 3))
    return features.astype(np.float32).astype(float), targets.astype(np.float32).astype(float)


def scikit_pls(count, features, targets, asked, joint):
    groups = [targets] if joint else targets.T
    fitted = (PLSRegression(count, tol=1e-14, max_iter=10_000).fit(features, group) for group in groups)
    return np.column_stack([model.predict(asked) for model in fitted])


@pytest.mark.parametrize("joint", [False, True])
@pytest.mark.parametrize(("rows", "width", "count"), [(200, 12, 1), (200, 12, 5), (200, 12, 12), (15, 40, 6)])
def test_pls_predicts_as_scikit_learn_does(rows, width, count, joint, device):
    features, targets = data(rows, width)
    found = ms.PLS(count, joint=joint).to(device).fit(features, targets).predict(features + 1)
    np.testing.assert_allclose(
        found.cpu(), scikit_pls(count, features, targets, features + 1, joint), atol=2e-3
    )


@pytest.mark.parametrize("joint", [False, True])
@pytest.mark.parametrize("rows", [60, 3000])
def test_every_split_and_count_in_one_batch(rows, joint, device):
    features, targets = data(rows)
    training = np.random.default_rng(1).random((9, rows)) < 0.6
    errors = (
        ms.PLS(max_components=4, joint=joint).to(device).cross_validate(features, targets, training).cpu()
    )
    for split, fit in enumerate(training):
        for count in range(4):
            predicted = scikit_pls(count + 1, features[fit], targets[fit], features[~fit], joint)
            np.testing.assert_allclose(
                errors[split, count], np.mean((predicted - targets[~fit]) ** 2, 0), rtol=1e-3
            )


def test_cross_indexing_finds_the_planted_number_of_components():
    random = np.random.default_rng(0)
    factors = random.normal(size=(300, 3)) * [9, 3, 1]
    features = factors @ random.normal(size=(3, 60)) + 0.3 * random.normal(size=(300, 60))
    assert ms.PLS().fit(features, factors @ [1, 3, 9] + 3 * random.normal(size=300)).chosen == [3]


def test_cross_indexing_by_hand():
    scores = np.array([[0.5, 0.6, 0.6, 0.4, 0.61], [0.7, 0.2, 0.3, 0.1, 0.0]])
    np.testing.assert_equal(cross_index(scores), ([5, 1], [0.0, 0.5]))
    np.testing.assert_equal(cross_index(scores, size_cost=1), ([2, 1], [0.2, 0.5]))  # 0.61 < 0.6 * 1.03


@pytest.mark.parametrize("make", [ms.PLS, lambda: ms.PLS(50), Ridge])
def test_constant_and_repeated_features_do_no_harm(make):
    features, targets = data(400)
    padded = np.c_[features, np.full(400, 0.1)]
    np.testing.assert_allclose(
        make().fit(padded, targets).predict(padded), make().fit(features, targets).predict(features), atol=0.1
    )
    assert make().fit(features[:, [0, 0]], np.ones(400)).predict(features[:, :2]).numpy() == pytest.approx(1)


def test_ridge_is_scikit_learns_leave_one_out_ridge(device):
    features, targets = data(40)
    unit = np.square(features - features.mean(0)).sum(0).mean()
    expected = linear_model.RidgeCV(np.array(PENALTIES) * unit, alpha_per_target=True).fit(features, targets)
    np.testing.assert_allclose(
        Ridge().to(device).fit(features, targets).weights.cpu(), expected.coef_.T, atol=1e-4
    )


def test_linear_svr_finds_a_line_in_the_targets_units(device):
    features = np.random.default_rng(0).normal(size=(3000, 2))
    found = LinearSVR().to(device).fit(features, features @ [30, -10] + 500)
    assert [*found.weights[:, 0].tolist(), found.bias.item()] == pytest.approx([30, -10, 500], abs=3)


@pytest.mark.parametrize("kind", [KernelRidge, RadialSVR])
def test_kernel_machines_find_a_curve_and_relief_its_features(kind, device):
    features = torch.tensor(np.random.default_rng(0).normal(size=(700, 5)), device=device).float()
    target = 5 + features[:, :1] * features[:, 1:2]
    found = kind().to(device).fit(features[:500], target[:500]).predict(features[500:])
    assert r2_score(target[500:].cpu(), found.cpu()) > 0.9
    assert set(relief(features, target[:, 0]).topk(2).indices.tolist()) == {0, 1}


@pytest.mark.parametrize("cost", [0.002, 1.0])
def test_the_batched_svms_are_scikit_learns(cost, device):
    features, targets = data(300)
    features, labels = (
        (features - 50) / 3,
        targets > np.quantile(targets, [0.5, 0.8, 0.97], axis=0).diagonal(),
    )
    found = LinearSVM(cost).to(device).fit(features, labels).predict(features).cpu()
    for column, label in zip(found.T, labels.T, strict=True):
        peer = svm.LinearSVC(C=cost, class_weight={1: 1, 0: label.sum() / (~label).sum()}, tol=1e-9).fit(
            features, label
        )
        np.testing.assert_allclose(column, peer.decision_function(features), atol=0.03)


def test_stacked_svms_give_calibrated_probabilities(device):
    random = np.random.default_rng(0)
    features = random.normal(size=(4000, 6))
    truth = 1 / (1 + np.exp([0, 3] - 2 * features[:, :2]))
    features, labels = (
        torch.tensor(part, device=device).float() for part in (features, random.random(truth.shape) < truth)
    )
    found = StackedSVM().to(device).fit(features[:3000], labels[:3000]).predict(features[3000:]).cpu()
    assert np.abs(found.numpy() - truth[3000:]).mean() < 0.03
    assert roc_auc_score(labels[3000:].cpu(), found) > 0.8


def test_z_scores_are_cut_filled_and_pruned():
    features = np.c_[
        np.arange(5.0), np.full(5, 7.7), np.arange(5.0) * -3, np.arange(5.0) * 2, [1, 0, 1, 0, np.nan]
    ]
    scaler = Standardiser(prune=0.1).fit(features)
    assert scaler.kept.tolist() == [0, 2, 4]
    assert scaler.transform([[100, 0, -3, 0, np.nan]])[0].tolist() == pytest.approx([5, 0.5**0.5, 0])
