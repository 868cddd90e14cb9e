"""Quality beside the peers. Each benchmark yields tables; `python -m benchmarks.quality` prints them."""

from collections import defaultdict

import numpy as np

SEEDS = range(3)


class Table:
    """Scores by system and column, gathered over seeds."""

    def __init__(self, title: str) -> None:
        self.title = title
        self.scores: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))

    def add(self, system: str, column: str, score: float) -> None:
        self.scores[system][column].append(score)

    def __str__(self) -> str:
        columns = list(dict.fromkeys(column for scores in self.scores.values() for column in scores))
        rows = [[self.title, *columns], ["---"] * (1 + len(columns))]
        for system, scores in self.scores.items():
            rows.append([system, *(_summary(scores.get(column, [])) for column in columns)])
        return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _summary(scores: list[float]) -> str:
    text = f"{np.mean(scores):.3f}" if scores else ""
    return (f"{text} ± {np.std(scores):.3f}" if len(scores) > 1 else text).replace("0.", ".")
