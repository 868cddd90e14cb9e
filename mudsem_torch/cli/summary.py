"""What `train.py` and `evaluate.py` print when they finish."""

import shlex
import shutil
import sys
from pathlib import Path

import pyarrow as pa

from mudsem_torch.cli.console import printable
from mudsem_torch.cli.output import write_table
from mudsem_torch.evaluation import Report
from mudsem_torch.library import Library

GENERATED = "These figures come from generated data, and say nothing about real music."
SHOWN_ASPECTS = 8
PEERS = {
    "tfidf": "tf-idf",
    "one_gaussian": "one Gaussian",
    "popularity": "popularity",
    "from_tags": "tags alone",
    "from_sound": "sound alone",
    "ridge": "ridge to ratings",
}
HEADLINES = {
    "r_precision": "keyword search, r-precision",
    "untagged_r_precision": "  among tracks stripped of their tags",
    "genre_map": "similar tracks, genre mAP",
    "artist_map": "similar tracks, artist mAP",
    "ndcg_at_10": "suggested tags, nDCG@10",
    "untagged_ndcg_at_10": "  for tracks stripped of their tags",
    "spearman": "mood, mean Spearman correlation",
    "r_squared": "mood, mean R squared",
    "perplexity": "perplexity (lower is better)",
}


def print_summary(library: Library, reports: list[Report], metrics: dict[str, float], folder: Path) -> None:
    name, unknown = library.weights.name, int((~library.index.evidence).sum())
    print(f"\nFitted {name} in {metrics['fit_seconds']:.1f} s, ending at pass {metrics['passes']}.", end=" ")
    print(
        f"Indexed {len(library):,} tracks"
        + (f"; {unknown:,} have no evidence (no known {library.weights.evidence})." if unknown else ".")
    )
    if "aspects" in library.weights.answers:
        print("\nSome aspects")
        for aspect, terms in list(library.top_terms(6).items())[:SHOWN_ASPECTS]:
            print(f"{aspect:4}  {printable(', '.join(terms))}")

    if "mood" in library.weights.answers:
        print("\nScales")
        for units in dict.fromkeys(library.scales.values()):
            names = [name for name in library.scales if library.scales[name] == units]
            print(f"  {printable(', '.join(names))}: {units}")

    peers = [peer for peer in PEERS if any(peer in report.scores for report in reports)]
    rows = [
        {"validation tracks": label, name: ours[metric]}
        | {PEERS[peer]: report.scores.get(peer, {}).get(metric) for peer in peers}
        for report in reports
        for ours in list(report.scores.values())[:1]
        for metric, label in HEADLINES.items()
        if metric in ours
    ]
    print()
    if rows:
        write_table(pa.Table.from_pylist(rows))
    elif "mood" in library.weights.answers:
        print("There are no held-out scores: they need data.ratings for some validation tracks.")
    else:
        print("There are no held-out scores: the catalogue has too few tracks, or too little on each.")
    if library.index.catalogue.generated:
        print(GENERATED)
    run = shlex.quote(str(folder.absolute() if str(folder).startswith("-") else folder))
    print(f"\nSaved in {folder}. Try:")
    print(f"  {_program('mudsem')} {_example_query(library, run)}")
    print(f"  {_program('tensorboard')} --logdir {run}")


def print_report(report: Report) -> None:
    sizes = ", ".join(f"{size:,} {name}" for name, size in report.sizes.items())
    print(f"{report.protocol}, split={report.split}: {sizes}\n")
    metrics = list(dict.fromkeys(name for scores in report.scores.values() for name in scores))
    if report.protocol == "mood":  # many systems, and each metric again for each scale
        metrics = [name for name in metrics if "/" not in name or name.endswith("/spearman")]
        columns = {
            name.removesuffix("/spearman"): [scores.get(name) for scores in report.scores.values()]
            for name in metrics
        }
        write_table(pa.table([list(report.scores), *columns.values()], names=["system", *columns]))
        print("\nThe metrics are means over the scales. Each scale's own column is its Spearman correlation.")
    else:
        columns = {system: [scores.get(name) for name in metrics] for system, scores in report.scores.items()}
        write_table(pa.table({"metric": metrics} | columns))
    if report.generated:
        print(f"\n{GENERATED}")


def _example_query(library: Library, run: str) -> str:
    """With the commonest term, or the first track, that is safe to show and is no option."""
    if "search" in library.weights.answers:
        postings = library.index.postings
        by_use = (postings.offsets[:-1] - postings.offsets[1:]).argsort(kind="stable")
        command, texts = f"search {run}", (postings.terms[term] for term in by_use)
    else:
        known = library.index.catalogue.tracks["track"].filter(library.index.evidence.cpu().numpy())
        command, texts = f"{library.weights.answers[0]} {run} --track", (track.as_py() for track in known)
    text = next((text for text in texts if text.isprintable() and text[0].isalnum()), "...")
    return f"{command} {shlex.quote(text)}"


def _program(name: str) -> str:
    """How to call a program of this environment, which may not be activated."""
    beside = Path(sys.executable).with_name(name)
    if shutil.which(name) == str(beside):
        return name
    if beside.exists():
        return shlex.quote(
            str(beside.relative_to(Path.cwd()) if beside.is_relative_to(Path.cwd()) else beside)
        )
    return f"{shlex.quote(sys.executable)} -m {'mudsem_torch' if name == 'mudsem' else f'{name}.main'}"
