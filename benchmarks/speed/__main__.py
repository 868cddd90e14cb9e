"""python -m benchmarks.speed [NAME ...]"""

import sys

import torch

from benchmarks.speed import audio, cuda, em, lda, pls, queries, selection, som
from mudsem_torch.devices import choose_device, describe_device

BENCHMARKS = {
    "em_pass": em.one_pass,
    "fold_in": em.folding_in,
    "memory": em.memory,
    "lda": lda.time_to_perplexity,
    "som": som.one_epoch,
    "som_memory": som.memory,
    "pls": pls.all_splits,
    "selection": selection.backward,
    "search": queries.in_a_million,
    "interfaces": queries.interfaces,
    "blend": queries.blend,
    "descriptors": audio.descriptors,
}
ON_A_GPU = {"cuda": cuda.one_pass}

if __name__ == "__main__":
    known = BENCHMARKS | (ON_A_GPU if torch.cuda.is_available() else {})
    if unknown := set(sys.argv[1:]) - set(known):
        raise SystemExit(f"This machine can run {', '.join(known)}; not {', '.join(unknown)}")
    devices = dict.fromkeys(describe_device(choose_device(name)) for name in ("cpu", "auto"))
    print(f"torch {torch.__version__}; {', '.join(devices)}\n")
    print("| work | ours | peer | theirs | ratio | |\n|---|---|---|---|---|---|")
    for name in sys.argv[1:] or known:
        for row in known[name]():
            print(row, flush=True)
