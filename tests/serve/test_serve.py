"""The real server on a loopback port, through HTTP and through a browser."""

import json
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import mudsem_torch as ms
from tests.oracles import catalogue_of
from tests.signals import noise, write

HOSTILE = "<img src=x onerror=document.title=1>"


@contextmanager
def serving(*runs):
    command = [sys.executable, "-m", "mudsem_torch", "serve", *runs, "--port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", server.stderr.readline())[0]
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
                yield client
        finally:
            server.kill()


@pytest.fixture(scope="module")
def folder(tmp_path_factory, demo):
    folder = tmp_path_factory.mktemp("served")
    write(folder / "music" / "odd.wav", noise(2))
    (folder / "music" / "secret.txt").write_text("secret")
    tracks = pd.DataFrame(
        {"track": ["odd", "sly"], "title": [HOSTILE, "=1+1"], "path": ["odd.wav", "secret.txt"]}
    )
    tags = pd.DataFrame({"track": ["odd"] * 3, "tag": [HOSTILE, "zither", "sad"]})
    for name, library in (("run", ms.train(demo, k=20, scale=0)), ("mood", ms.train(demo, "act"))):
        library.add(ms.read_catalogue(tags=tags, tracks=tracks, audio=folder / "music"))
        library.save(folder / name)
    return folder


@pytest.fixture(scope="module")
def client(folder):
    with serving(folder / "run", folder / "mood") as client:
        yield client


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@contextmanager
def opened(browser, client):
    """A page that must raise no error, and ask nothing of any other server."""
    page, faults = browser.new_page(viewport={"width": 1400, "height": 800}), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on(
        "request",
        lambda request: request.url.startswith((str(client.base_url), "data:")) or faults.append(request.url),
    )
    page.goto(str(client.base_url))
    page.wait_for_selector("body[data-ready]")
    yield page
    assert not faults
    page.close()


@pytest.mark.parametrize(
    ("url", "arguments"),
    [
        ("search?q=sad+piano&top=3", ["search", "run", "sad piano", "--top=3"]),
        ("search?q=r%26b&without=funk&explain=true", ["search", "run", "r&b", "--without=funk", "--explain"]),
        (
            "similar?track=demo-0007&other_artists=true",
            ["similar", "run", "--track=demo-0007", "--other-artists"],
        ),
        ("annotate?track=demo-0007", ["annotate", "run", "--track=demo-0007"]),
        ("mood?track=demo-0007&terms=dark,sad", ["mood", "mood", "--track=demo-0007", "--terms=dark,sad"]),
    ],
)
def test_the_api_gives_the_commands_json(client, folder, mudsem, url, arguments):
    command, run, *rest = arguments
    assert (
        client.get(f"/api/{url}").json()
        == json.loads(mudsem(command, folder / run, *rest, "--format=json").out)
        != []
    )


@pytest.mark.parametrize(
    ("url", "status", "reason"),
    [
        *(
            (f"{route}?track=nobody", 404, "no track 'nobody'")
            for route in ("similar", "annotate", "mood", "audio")
        ),
        ("audio?track=sly", 404, "has no audio"),
        ("audio?track=../music/secret.txt", 404, "no track"),
        ("search?q=pianno", 400, "did you mean 'piano'"),
        ("annotate", 400, "give either"),
        ("search", 422, "q: Field required"),
        ("search?q=sad&top=1001", 422, "top: "),
        ("search?q=sad&top=many", 422, "top: "),
        ("region?left=nan&right=1&top=1&bottom=0", 422, "left: "),
        pytest.param("search?q=" + "a" * 1001, 422, "q: ", id="long"),
        pytest.param("search?q=" + "a" * 20_000, 414, "is over", id="huge"),
    ],
)
def test_bad_requests_get_their_reason(client, url, status, reason):
    response = client.get(f"/api/{url}")
    assert (response.status_code, reason in response.json()["detail"]) == (status, True)


def test_foreign_hosts_and_bodies_are_refused(client):
    assert client.get("/api/health", headers={"Host": "other.invalid"}).status_code == 403
    assert client.get("/api/health", headers={"Host": "localhost:1"}).json()["tracks"] == 6002
    assert client.post("/api/search", content=b"x").status_code == 413
    assert "/api/search" in client.get("/openapi.json").json()["paths"]


def test_audio_is_served_in_ranges(client, folder):
    response = client.get("/api/audio?track=odd", headers={"Range": "bytes=4-99"})
    assert (response.status_code, response.content) == (
        206,
        (folder / "music" / "odd.wav").read_bytes()[4:100],
    )


def test_edits_are_picked_up_under_load(client, folder):
    with ThreadPoolExecutor(16) as pool:
        statuses = pool.map(lambda _: client.get("/api/search?q=sad").status_code, range(300))
        with ms.editing(folder / "run") as library:
            library.add(catalogue_of({"fresh": "jazz"}))
        assert client.get("/api/similar?track=fresh").status_code == 200
        with ms.editing(folder / "run") as library:
            library.remove(["fresh"])
        assert client.get("/api/similar?track=fresh").status_code == 404
        assert set(statuses) == {200}


def test_the_page_by_keyboard_and_hostile_text_stays_text(browser, client):
    with opened(browser, client) as page:
        page.keyboard.press("/")
        page.keyboard.type("zit")
        expect(page.get_by_role("option")).to_have_text(["zither1"])
        for key in ("ArrowDown", "Enter"):
            page.keyboard.press(key)
        expect(page.locator("#hits b")).to_have_text([HOSTILE])
        for key in ("Tab", "Enter"):
            page.keyboard.press(key)
        expect(page.locator("#panel h2")).to_have_text(HOSTILE)
        expect(page.locator("#panel h3")).to_have_text(["Tags", "Suggested", "Mood", "Aspects", "Similar"])
        expect(page.locator("#panel .chips").first).to_contain_text(HOSTILE)
        expect(page.locator("audio")).to_have_js_property("duration", 2)
        assert (page.locator("main img").count(), page.title()) == (0, "mudsem")
        page.locator("#map").focus()
        for key in ("+", "ArrowLeft", "Enter"):
            page.keyboard.press(key)
        expect(page.locator("#heading")).to_contain_text("in this region")
        page.fill("#query", "pianno")
        page.press("#query", "Enter")
        expect(page.locator("#heading")).to_contain_text("did you mean 'piano'")


def test_a_region_of_the_map_lists_tracks_of_its_mood(browser, client):
    with opened(browser, client) as page:
        box = page.locator("#map").bounding_box()
        page.mouse.move(box["x"] + 5, box["y"] + 0.6 * box["height"])
        page.mouse.down()
        page.mouse.move(box["x"] + 0.35 * box["width"], box["y"] + box["height"] - 5)
        page.mouse.up()
        expect(page.locator("#heading")).to_contain_text("in this region")
        for button in page.locator("#hits button").all()[::10]:
            (mood,) = client.get("/api/mood", params={"track": button.get_attribute("data-track")}).json()
            assert max(mood["valence"], mood["arousal"]) < 0


def test_with_no_mood_model_the_map_is_of_the_semantic_space(browser, folder):
    with serving(folder / "run") as client, opened(browser, client) as page:
        layout = client.get("/api/map").json()
        assert (layout["axes"], "rock" in [word["word"] for word in layout["words"][:20]]) == (None, True)
        page.locator("#hits button").first.click()
        expect(page.locator("#panel h3")).to_have_text(["Tags", "Suggested", "Aspects", "Similar"])
        assert "These models can" in client.get("/api/mood?track=odd").json()["detail"]
