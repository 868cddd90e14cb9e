"""Kohonen's self-organising map, trained in batch (Levy 2012, section 3.2.1)."""

import math
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from mudsem_torch.errors import MudsemError, check_choice, check_integer, check_number
from mudsem_torch.kernels.nearest import nearest_units
from mudsem_torch.models.base import Fitting
from mudsem_torch.models.part import Part
from mudsem_torch.workspace import ALONE, Workspace

ASPECT_RATIO = 2.5  # of the default grid; 1000 units make Levy's 50 x 20


class SelfOrganizingMap(Part):
    """A grid of units, each with a vector, such that neighbours on the grid are near in the data.

    Each pass moves every unit to the mean of the data, weighted by a Gaussian of the grid distance to each
    point's best unit. That is the fixed point of Levy's Eq. 3.2, and needs no learning rate. The units start
    in the plane of the first two principal components.

    Args:
        k: the number of units.
        columns: of the grid. The last row may be short.
        grid: "hexagonal" or "rectangular".
        max_passes: over which the Gaussian's width shrinks geometrically from `radius` to `final_radius`.
        radius: by default an eighth of the grid's longer side.
    """

    units: Tensor  # (k, d)

    def __init__(
        self,
        k: int = 1000,
        seed: int = 0,
        *,
        columns: int | None = None,
        grid: str = "hexagonal",
        max_passes: int = 15,
        radius: float | None = None,
        final_radius: float = 0.5,
    ) -> None:
        super().__init__("units")
        self.k = check_integer("k", k, 1, 20_000)
        self.seed = check_integer("seed", seed, 0, 2**32)
        self.columns = None if columns is None else check_integer("columns", columns, 1, self.k)
        self.grid = check_choice("grid", grid, ("hexagonal", "rectangular"))
        self.max_passes = check_integer("max_passes", max_passes, 1)
        self.radius = None if radius is None else check_number("radius", radius, 0.01)
        self.final_radius = check_number("final_radius", final_radius, 0.01)

    @property
    def positions(self) -> Tensor:
        """(k, 2) each unit's x and y on the grid. Neighbours are 1 apart."""
        columns = self.columns or min(math.ceil(math.sqrt(ASPECT_RATIO * self.k)), self.k)
        numbers = torch.arange(self.k, device=self.device)
        x, y = (numbers % columns).float(), (numbers // columns).float()
        return torch.stack([x + y % 2 / 2, y * 0.75**0.5] if self.grid == "hexagonal" else [x, y], dim=1)

    def fit(self, points: Any, workspace: Workspace = ALONE) -> Self:
        """Fit to (n, d) points, on the GPU if they or the map are on one."""
        self.start_fit(points, workspace).run()
        return self

    def start_fit(self, points: Any, workspace: Workspace = ALONE) -> Fitting:
        if isinstance(points, Tensor) and points.is_cuda:
            self.to(points.device)
        points = self.as_tensor(points)
        if points.ndim != 2 or not points.numel() or not torch.stack(points.aminmax()).isfinite().all():
            raise MudsemError("a map is fitted to a matrix of finite numbers, with one row a point")
        return _Batches(self, points, workspace)

    def predict(self, points: Any) -> Tensor:
        """(n,) each point's best matching unit."""
        return self._nearest(points, 1)[:, 0]

    def transform(self, points: Any) -> Tensor:
        """(n, 2) the position of each point's best unit."""
        return self.positions[self.predict(points)]

    def quantisation_error(self, points: Any) -> float:
        """The mean distance from a point to its best unit."""
        points = self.as_tensor(points)
        chunks = zip(points.split(1 << 16), self.predict(points).split(1 << 16), strict=True)
        return float(torch.cat([(some - self.units[best]).norm(dim=1) for some, best in chunks]).mean())

    def topographic_error(self, points: Any) -> float:
        """The share of points whose two best units do not touch, by a side or a corner."""
        pairs = self._nearest(points, min(2, self.k))
        apart = (self.positions[pairs[:, 0]] - self.positions[pairs[:, -1]]).norm(dim=1)
        return float((apart > 1.5).float().mean())

    def u_matrix(self) -> Tensor:
        """(k,) each unit's mean distance from the units that share a side with it."""
        parts = []
        for rows in torch.arange(self.k, device=self.device).split(1024):
            beside = (_distances(self.positions[rows], self.positions) - 1).abs() < 0.01
            parts.append(
                (_distances(self.units[rows], self.units) * beside).sum(1) / beside.sum(1).clamp(min=1)
            )
        return torch.cat(parts)

    def hits(self, points: Any) -> Tensor:
        """(k,) how many of the points each unit wins."""
        return torch.bincount(self.predict(points), minlength=self.k)

    def _nearest(self, points: Any, count: int) -> Tensor:
        points = self.as_tensor(points)
        if not len(self.units):
            raise MudsemError("this SelfOrganizingMap has not been fitted")
        if points.shape[1:] != self.units.shape[1:]:
            raise MudsemError(f"the map takes {self.units.shape[1]} columns, not shape {tuple(points.shape)}")
        return nearest_units(points, self.units, count)


def _distances(some: Tensor, others: Tensor) -> Tensor:
    return torch.cdist(some, others, compute_mode="donot_use_mm_for_euclid_dist")


def _sums_by_unit(points: Tensor, best: Tensor, k: int) -> Tensor:
    """(k, d + 1) the sum and the number of each unit's points. Sorting them keeps CUDA repeatable."""
    sums, units = points.new_zeros(k, points.shape[1] + 1), torch.arange(k + 1, device=points.device).int()
    for some, theirs in zip(points.split(1 << 16), best.split(1 << 16), strict=True):
        theirs, order = theirs.int().sort(stable=True)
        offsets = torch.searchsorted(theirs, units)
        sums[:, :-1] += embedding_bag(order, some, offsets, mode="sum", include_last_offset=True)
        sums[:, -1] += offsets.diff()
    return sums


class _Batches(Fitting):
    model: SelfOrganizingMap

    def __init__(self, model: SelfOrganizingMap, points: Tensor, workspace: Workspace) -> None:
        super().__init__(model, model.max_passes)
        own = workspace.share(torch.arange(len(points) + 1, device="cpu"))
        self.points, self.workspace = points[own].clone() if workspace.ranks > 1 else points, workspace
        step = max(len(points) // 10_000, 1)  # the error is measured on a sample
        self.measured, self.measured_in_all = slice(-own.start % step, None, step), -(-len(points) // step)
        positions = model.positions
        generator = torch.Generator().manual_seed(model.seed)
        sample = points[torch.randperm(len(points), generator=generator, device="cpu")[:10_000]].double()
        variances, axes = (
            part.flip(-1)[..., :2] for part in torch.linalg.eigh(torch.atleast_2d(sample.T.cov(correction=0)))
        )
        axes = (
            axes * axes.gather(0, axes.abs().argmax(0, keepdim=True)).sign() * variances.clamp(min=0).sqrt()
        )
        extent = positions.amax(0)
        plane = ((2 * positions - extent) / extent.clamp(min=1))[
            :, extent.argsort(descending=True, stable=True)
        ]
        jitter = 0.01 * torch.randn(model.k, axes.shape[1], generator=generator, device="cpu").to(
            points.device
        )
        model.units = (sample.mean(0) + 1.5 * (plane[:, : axes.shape[1]] + jitter).double() @ axes.T).float()
        workspace.align(model)
        self.radius = model.radius or max(float(extent.max()) / 8, model.final_radius)

    def _step(self) -> dict[str, float]:
        model, points = self.model, self.points
        best = model.predict(points)
        statistics = self.workspace.add_up(_sums_by_unit(points, best, model.k))
        errors = (points[self.measured] - model.units[best[self.measured]]).norm(dim=1)
        error = self.workspace.add_up(errors.sum()) / self.measured_in_all

        progress = self.passes / (self.max_passes - 1) if self.max_passes > 1 else 1
        radius = self.radius * (model.final_radius / self.radius) ** progress
        x, y = (model.positions / (radius * 2**0.5)).T
        parts = []
        for rows in torch.arange(model.k, device=model.device).split(1024):
            exponents = (x[rows, None] - x).square_().add_((y[rows, None] - y).square_())
            parts.append(
                exponents.clamp_(max=60).neg_().exp_() @ statistics
            )  # the cut keeps clear of denormals
        sums = torch.cat(parts)
        reached = sums[:, -1:] > 1e-15
        model.units = torch.where(reached, sums[:, :-1] / sums[:, -1:], model.units)
        return {"train/radius": radius, "train/quantisation_error": float(error)}
