"""A training's index, of which the part that needs no model is made and written while the fit sets up."""

import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import mudsem_torch as ms
from mudsem_torch.library import storage
from mudsem_torch.library.contents import map_postings, write_listing
from mudsem_torch.library.index import Postings
from mudsem_torch.pipeline import Job

DRAFT = ".listing"


class Indexing:
    """Enter it once the run folder is ours. Leaving it waits for the work, and removes the draft."""

    def __init__(self, job: Job, run: Path) -> None:
        self.job, self.folder, self.draft = job, run / "model", run / DRAFT

    def __enter__(self) -> None:
        shutil.rmtree(self.draft, ignore_errors=True)  # which a kill has left
        self.pool = ThreadPoolExecutor(1)
        self.postings = self.pool.submit(self._list)

    def __exit__(self, *_: object) -> None:
        self.pool.shutdown()
        shutil.rmtree(self.draft, ignore_errors=True)

    @contextmanager
    def saving(self) -> Iterator["ms.Library"]:
        """The fitted job's library, which is saved while the block runs.

        If tracks were added or removed before a resume, the new model indexes the edited catalogue.
        """
        with storage.writing(self.folder), ThreadPoolExecutor(1) as pool:
            if (self.folder / storage.MANIFEST).exists() and (index := ms.load(self.folder).index).edited:
                library, listed = self.job.library(index), None
            else:
                library, listed = self.job.library(postings=self.postings.result()), self.draft
            saved = pool.submit(storage.write, self.folder, library.weights, library.index, listed)
            yield library
            saved.result()

    def _list(self) -> Postings:
        """Mapped from the file, so that they take no memory from the fit."""
        job, postings = self.job, Postings.of(self.job.catalogue, self.job.vocabulary.kind)
        self.draft.mkdir()
        write_listing(self.draft, job.catalogue, job.parts, postings, edited=False)
        return map_postings(self.draft, postings.terms)
