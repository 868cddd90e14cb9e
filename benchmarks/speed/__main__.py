"""python -m benchmarks.speed [NAME ...]"""

import sys

import torch

from benchmarks.speed import (
    audio,
    cuda,
    em,
    interfaces,
    lda,
    models,
    pls,
    queries,
    reading,
    scale,
    selection,
    som,
)
from mudsem_torch.devices import choose_device, describe_device

BENCHMARKS = {
    "em_pass": em.one_pass,
    "fold_in": em.folding_in,
    "memory": em.memory,
    "sizes": em.from_10_to_1000,
    "lda": lda.time_to_perplexity,
    "som": som.one_epoch,
    "som_memory": som.memory,
    "pls": pls.all_splits,
    "selection": selection.backward,
    "descriptors": audio.descriptors,
    "reading": reading.tables,
    "models": models.beside_scikit_learn,
    "search": queries.in_a_million,
    "serving": queries.served,
    "blend": queries.blend,
    "interfaces": interfaces.everything,
    "scale": scale.a_million,
    "train_py": scale.around_the_fit,
}
ON_A_GPU = {"cuda_check": cuda.against_the_cpu, "cuda": cuda.one_pass}
WORST = 12

if __name__ == "__main__":
    known = (ON_A_GPU if torch.cuda.is_available() else {}) | BENCHMARKS
    if unknown := set(sys.argv[1:]) - set(known):
        raise SystemExit(f"This machine can run {', '.join(known)}; not {', '.join(unknown)}")
    devices = dict.fromkeys(describe_device(choose_device(name)) for name in ("cpu", "auto"))
    print(f"torch {torch.__version__}; {', '.join(devices)}\n")
    print("| work | ours | peer | theirs | ratio | must (aim) | |\n|---|---|---|---|---|---|---|")
    rows = []
    for name in sys.argv[1:] or known:
        try:
            for row in known[name]():
                print(row, flush=True)
                rows.append(row)
        except ModuleNotFoundError as error:
            print(f"| {name} | | | | | | not run: it needs {error.name} |")
    print("\nThe widest gaps, as shares of the aim or, with none, of the peer's speed:\n")
    for row in sorted(rows, key=lambda row: row.reach)[:WORST]:
        print(f"{row.reach:5.2f}  {row.work}, against {row.peer}")
    if missed := [row.work for row in rows if row.must and row.ratio < row.must]:
        raise SystemExit(f"\nMissed: {'; '.join(missed)}")
