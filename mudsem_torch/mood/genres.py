"""A few broad genres from many genre terms (Saari 2015, study VI, section 5)."""

from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from mudsem_torch.counts import Counts
from mudsem_torch.errors import check_choice, check_integer
from mudsem_torch.models.mds import principal_points
from mudsem_torch.models.part import Part

CLUSTERINGS = ("kmeans", "average", "spectral")


def term_vectors(counts: Counts) -> np.ndarray:
    """(terms, terms) short unit vectors with the same cosines as the terms' columns.

    A term's idf scales its whole column, so it would change no cosine.
    """
    matrix = counts.to_scipy().astype(np.float64)
    gram = (matrix.T @ matrix).toarray()
    return principal_points(gram / np.sqrt(np.outer(gram.diagonal(), gram.diagonal())), len(gram))


def cluster_terms(vectors: np.ndarray, count: int, method: str, seed: int) -> np.ndarray:
    """(terms,) each term's cluster: by k-means, by average link, or by spectral clustering of the cosines."""
    from sklearn import cluster

    count = min(count, len(np.unique(vectors.round(5), axis=0)))
    if count in (1, len(vectors)):
        return np.arange(len(vectors)) % count
    if method == "kmeans":
        leading = vectors[:, : 2 * count]  # in all dimensions, every term is about as far from every other
        leading = leading / np.maximum(np.linalg.norm(leading, axis=1, keepdims=True), 1e-9)
        return cluster.KMeans(count, n_init=50, random_state=seed).fit_predict(leading)
    if method == "average":
        average_link = cluster.AgglomerativeClustering(count, metric="precomputed", linkage="average")
        return average_link.fit_predict((1 - vectors @ vectors.T).clip(0))
    return cluster.spectral_clustering(
        (vectors @ vectors.T).clip(0) + 1e-6, n_clusters=count, random_state=seed
    )


class GenreClusters(Part):
    """Clusters of genre terms, from the commonest down, and each track's weights in them."""

    facts = ("members",)
    members: list[list[str]]  # each cluster's terms, from the commonest down
    shares: Tensor  # (terms, clusters) what one count of a term gives its cluster

    def __init__(self, count: int = 6, method: str = "kmeans", seed: int = 0) -> None:
        super().__init__("shares")
        self.count, self.method = (
            check_integer("genres", count, 2),
            check_choice("clustering", method, CLUSTERINGS),
        )
        self.seed = seed

    def fit(self, counts: Counts, terms: list[str]) -> Self:
        labels = cluster_terms(term_vectors(counts), self.count, self.method, self.seed)
        by_use = np.argsort(-counts.rows_per_column().cpu().numpy(), kind="stable")
        order = list(dict.fromkeys(labels[by_use]))
        self.members = [[terms[term] for term in by_use if labels[term] == label] for label in order]
        within, lengths = labels[:, None] == order, np.sqrt(counts.to_scipy().power(2).sum(0))
        self.shares = self.as_tensor(within / within.sum(0) / lengths[:, None])
        return self

    def transform(self, counts: Counts | Tensor) -> Tensor:
        """(tracks, clusters) weights that sum to one (Eq. 5), or to zero for a track with no genre term."""
        return normalize(counts.to(self.device) @ self.shares, p=1, eps=torch.finfo().tiny)
