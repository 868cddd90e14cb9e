"""The routes.

Queries are short and already use all cores, so they run one at a time on the event loop. A pool of threads
would only add switching.
"""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
from fastapi import APIRouter, FastAPI, HTTPException, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, Response
from fastapi.staticfiles import StaticFiles

import mudsem_torch as ms
from mudsem_torch.data.audio_files import SUFFIXES
from mudsem_torch.errors import MudsemError, UnknownTrack
from mudsem_torch.library import Library
from mudsem_torch.library.explain import aspects_of
from mudsem_torch.library.finding import LONGEST_QUERY
from mudsem_torch.records import records
from mudsem_torch.serve.atlas import Atlas
from mudsem_torch.serve.guard import Guard
from mudsem_torch.serve.live import LiveRun

PAGE = Path(__file__).with_name("page")
POLICY = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "Cache-Control": "no-cache",
}

Text = Annotated[str, Query(max_length=LONGEST_QUERY)]
Words = Annotated[list[str], Query(default_factory=list, max_length=20)]
Top = Annotated[int, Query(ge=1, le=1000)]
Edge = Annotated[float, Query(allow_inf_nan=False)]


class Served:
    """The runs as they are now."""

    def __init__(self, run: LiveRun, mood_run: LiveRun | None) -> None:
        self.run, self.mood_run = run, mood_run
        if mood_run:
            mood_run.library.weights.require("mood")
        self._atlas = Atlas(self.library, self.moods)

    @property
    def library(self) -> Library:
        return self.run.current()

    @property
    def moods(self) -> Library | None:
        library = (self.mood_run or self.run).current()
        return library if "mood" in library.weights.answers else None

    @property
    def atlas(self) -> Atlas:
        library, moods = self.library, self.moods
        if self._atlas.library is not library or self._atlas.moods is not moods:
            self._atlas = Atlas(library, moods)
        return self._atlas


def build_app(served: Served, hosts: frozenset[str] | None) -> FastAPI:
    app = FastAPI(title="mudsem_torch", version=ms.__version__, redoc_url=None)
    app.include_router(_queries(served), prefix="/api")
    app.include_router(_browsing(served), prefix="/api", tags=["for the page"])
    app.mount("/page", StaticFiles(directory=PAGE))
    app.add_middleware(Guard, hosts=hosts)

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(PAGE / "index.html", headers=POLICY)

    @app.exception_handler(MudsemError)
    async def refused(_: Request, error: MudsemError) -> Response:
        return JSONResponse({"detail": str(error)}, 404 if isinstance(error, UnknownTrack) else 400)

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> Response:
        return JSONResponse(
            {"detail": "; ".join(f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors())}, 422
        )

    return app


def _rows(table: pa.Table) -> Response:
    return JSONResponse(list(records(table)))


def _queries(served: Served) -> APIRouter:
    """With the answers of the commands' `--format json`."""
    router = APIRouter()

    @router.get("/search")
    async def search(q: Text, without: Words, top: Top = 10, explain: bool = False) -> Response:
        """Tracks for some words: rank, track, score, and artist and title where known."""
        return _rows(
            served.library.search_many([q], top, without=without, explain=explain, strict=True).drop("query")
        )

    @router.get("/similar")
    async def similar(
        track: Text, top: Top = 10, other_artists: bool = False, explain: bool = False
    ) -> Response:
        """The tracks most like a track, with the columns of search."""
        options = {"other_artists": other_artists, "explain": explain, "strict": True}
        return _rows(served.library.similar_many([track], top, **options).drop("query"))

    @router.get("/annotate")
    async def annotate(tag: Words, track: Text | None = None, top: Top = 10) -> Response:
        """Suggested tags, for an indexed track or for a new one with these tags: track, rank, tag, score."""
        library = served.library
        return _rows(library.annotate_many(library.one(track, {"tags": tag or None}), top, strict=True))

    @router.get("/mood")
    async def mood(tag: Words, track: Text | None = None, terms: Text = "") -> Response:
        """A track's valence, arousal and tension, and the weights of some terms, between commas."""
        library = served.moods or served.library
        asked = [term.strip() for term in terms.split(",") if term.strip()]
        return _rows(library.mood_many(library.one(track, {"tags": tag or None}), terms=asked))

    @router.get("/health")
    async def health() -> dict[str, Any]:
        """What is being served."""
        library, moods = served.library, served.moods
        return {
            "status": "ok",
            "version": ms.__version__,
            "model": library.weights.name,
            "tracks": len(library),
            "answers": list(dict.fromkeys(library.weights.answers + ["mood"] * bool(moods))),
            "scales": moods.scales if moods else {},
            "generated_data": library.index.catalogue.generated,
        }

    return router


def _browsing(served: Served) -> APIRouter:
    router = APIRouter()

    def details(rows: Any) -> list[dict[str, Any]]:
        tracks = served.library.index.catalogue.tracks.take(rows).select(
            ["track", "artist", "title", "genre"]
        )
        places = [point if np.isfinite(point[0]) else None for point in served.atlas.points[rows].tolist()]
        return [track | {"place": place} for track, place in zip(tracks.to_pylist(), places, strict=True)]

    def audio_of(track: str) -> Path | None:
        """Only a file that is catalogued, and named and found as audio."""
        catalogue = served.library.index.catalogue
        row = catalogue.tracks.slice(catalogue.row_of(track), 1).to_pylist()[0]
        playable = (row["path"] or "").lower().endswith(SUFFIXES) and row.get("audio_status") != "unreadable"
        return Path(row["path"]) if playable and Path(row["path"]).is_file() else None

    @router.get("/terms")
    async def terms(prefix: Text = "", top: Top = 8) -> list[dict[str, Any]]:
        """The commonest terms that begin with the prefix."""
        return served.atlas.completions(prefix, top)

    @router.get("/map")
    async def layout() -> dict[str, Any]:
        """The map's axes and words."""
        return {"axes": served.atlas.axes, "words": served.atlas.words}

    @router.get("/points")
    async def points() -> Response:
        """The places of the tracks that have one, as little-endian float32 pairs."""
        places = served.atlas.points
        return Response(
            places[np.isfinite(places[:, 0])].astype("<f4").tobytes(), media_type="application/octet-stream"
        )

    @router.get("/region")
    async def region(left: Edge, bottom: Edge, right: Edge, top: Edge, most: Top = 50) -> dict[str, Any]:
        """How many tracks lie in a box of the map, and those nearest its centre."""
        rows = served.atlas.within(left, bottom, right, top)
        return {"count": len(rows), "tracks": details(rows[:most])}

    @router.get("/places")
    async def places(track: Annotated[list[str], Query(max_length=100)]) -> list[dict[str, Any]]:
        """Some tracks' details, and their places on the map."""
        return details(list(map(served.library.index.catalogue.row_of, track)))

    @router.get("/track")
    async def one_track(track: Text) -> dict[str, Any]:
        """A track's details, its strongest tags and aspects, and whether it has audio."""
        library = served.library
        row = library.index.catalogue.row_of(track)
        own, aspects = library.index.catalogue.select(np.array([row])).compact(), []
        if (shares := aspects_of(library, own)) is not None and (total := float(shares.abs().sum())):
            names, strongest = library.top_terms(4), shares[0].topk(min(3, shares.shape[1]))
            pairs = zip(strongest.indices.tolist(), strongest.values.tolist(), strict=True)
            aspects = [
                {"share": value / total, "terms": names.get(aspect, [])}
                for aspect, value in pairs
                if value > 0.03 * total
            ]
        tags = [own.tags[own.counts.indices[at]] for at in np.argsort(-own.counts.data, kind="stable")[:30]]
        return details([row])[0] | {"tags": tags, "aspects": aspects, "audio": audio_of(track) is not None}

    @router.get("/audio")
    async def audio(track: Text) -> Response:
        """A track's audio file."""
        if (path := audio_of(track)) is None:
            raise HTTPException(404, f"track {track!r} has no audio")
        return FileResponse(path, headers={"X-Content-Type-Options": "nosniff"})

    return router
