"""python -m benchmarks.quality [NAME ...]"""

import sys

from benchmarks.quality import findings, mood, sound, tags

BENCHMARKS = {
    "tags": tags.tag_models,
    "muswords": sound.muswords,
    "untagged": sound.untagged,
    "words": mood.words,
    "ratings": mood.ratings,
    "tagger": mood.tagger,
    "findings": findings.findings,
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(BENCHMARKS):
        raise SystemExit(f"There are {', '.join(BENCHMARKS)}; not {', '.join(unknown)}")
    for name in sys.argv[1:] or BENCHMARKS:
        for table in BENCHMARKS[name]():
            print(table, flush=True)
