"""A generated catalogue, so that everything runs offline. Its figures say nothing about real music."""

import numpy as np

from mudsem_torch.data.building import Details, Taggings
from mudsem_torch.data.measures import NumericRows

TRACKS, ARTISTS, UNTAGGED = 6000, 600, 0.1
FEATURES, HEARD, RATED = 24, 0.95, 0.3

# Each genre's usual (valence, arousal), its decades, its styles and its instruments. Model-written.
GENRES = {
    "rock": ((0.1, 0.5), "60s 70s 80s 90s", "classic rock, hard rock, psychedelic, garage, grunge, stoner rock", "guitar, electric guitar, drums, riffs"),
    "pop": ((0.6, 0.3), "80s 90s 00s 10s", "synthpop, dance pop, teen pop, britpop, power pop, j-pop", "female vocalists, synth, catchy, male vocalists"),
    "electronic": ((0.2, 0.5), "90s 00s 10s", "techno, house, trance, idm, drum and bass, electro", "synth, drum machine, beats, instrumental"),
    "indie": ((0.0, 0.0), "90s 00s 10s", "indie rock, indie pop, shoegaze, lo-fi, post-rock, dream pop", "guitar, male vocalists, female vocalists, reverb"),
    "hip hop": ((0.0, 0.4), "90s 00s 10s", "rap, gangsta rap, underground rap, old school, trap, boom bap", "beats, samples, turntables, bass"),
    "jazz": ((0.3, -0.3), "50s 60s 70s", "bebop, swing, cool jazz, fusion, vocal jazz, free jazz", "saxophone, piano, trumpet, double bass"),
    "metal": ((-0.6, 0.8), "80s 90s 00s", "heavy metal, death metal, black metal, doom metal, thrash metal, metalcore", "electric guitar, riffs, growls, drums"),
    "folk": ((0.0, -0.5), "60s 70s 00s", "singer-songwriter, celtic, folk rock, americana, protest, freak folk", "acoustic guitar, acoustic, fiddle, harmonica"),
    "soul": ((0.5, 0.1), "60s 70s 90s", "r&b, motown, funk, neo-soul, gospel, disco", "horns, bass, female vocalists, organ"),
    "classical": ((0.0, -0.5), "", "baroque, chamber music, opera, minimalism, symphony, choral", "piano, violin, orchestra, cello"),
    "punk": ((-0.2, 0.8), "70s 80s 90s", "punk rock, hardcore, post-punk, pop punk, emo, ska punk", "electric guitar, drums, shouting, bass"),
    "ambient": ((0.0, -0.8), "90s 00s 10s", "drone, downtempo, new age, dark ambient, chillout, trip-hop", "synth, instrumental, piano, field recordings"),
    "country": ((0.3, -0.1), "60s 70s 90s", "bluegrass, honky tonk, outlaw country, alt-country, rockabilly, western swing", "banjo, steel guitar, fiddle, acoustic guitar"),
    "blues": ((-0.3, -0.1), "50s 60s 70s", "delta blues, chicago blues, blues rock, boogie, jump blues, electric blues", "harmonica, slide guitar, guitar, piano"),
    "reggae": ((0.6, -0.1), "70s 80s 00s", "dub, roots reggae, ska, dancehall, rocksteady, lovers rock", "bass, organ, horns, percussion"),
    "latin": ((0.7, 0.4), "60s 90s 00s", "salsa, bossa nova, tango, cumbia, samba, música popular", "percussion, trumpet, acoustic guitar, accordion"),
}  # fmt: skip
MOODS = {
    "happy": (0.9, 0.3), "cheerful": (0.8, 0.4), "fun": (0.7, 0.6), "energetic": (0.3, 0.9),
    "excited": (0.6, 0.8), "uplifting": (0.7, 0.2), "romantic": (0.6, -0.3), "relaxed": (0.7, -0.6),
    "calm": (0.5, -0.7), "peaceful": (0.5, -0.8), "mellow": (0.2, -0.6), "dreamy": (0.1, -0.5),
    "sleepy": (0.0, -0.9), "nostalgic": (-0.2, -0.3), "melancholy": (-0.5, -0.5), "sad": (-0.8, -0.4),
    "gloomy": (-0.8, -0.5), "depressed": (-0.8, -0.6), "dark": (-0.7, 0.1), "tense": (-0.3, 0.7),
    "angry": (-0.6, 0.8), "aggressive": (-0.5, 0.9), "intense": (-0.1, 0.8), "epic": (0.1, 0.6),
}  # fmt: skip
FAMILIES = [
    ("rock", "metal", "punk", "indie"),
    ("pop", "soul", "reggae", "latin", "hip hop"),
    ("electronic", "ambient"),
    ("jazz", "classical", "folk", "country", "blues"),
]
PLACES = ["american", "british", "german", "french", "swedish", "canadian", "japanese", "brazilian"]
CHATTER = ["favourites", "seen live", "awesome", "love", "beautiful", "cool", "driving", "summer", "cover"]


def demo_sources() -> tuple[list[Taggings], Details, dict[str, list[NumericRows]]]:
    """Artists have a genre, styles, a decade, a place and a mood; their tracks vary around those.

    Listeners tag a track as often as its artist is popular, which follows Zipf's law, as do the choices
    within each list. A tenth of the tracks have no tags.
    """
    random = np.random.default_rng(2012)
    genres = random.choice(list(GENRES), ARTISTS, p=_zipf(len(GENRES), 0.6))
    profiles = [_artist_profile(genre, random) for genre in genres]
    listeners = 4 + 600 / random.permutation(np.arange(1, ARTISTS + 1)) ** 0.6
    artists = np.sort(random.integers(ARTISTS, size=TRACKS))
    moods = np.array([GENRES[genre][0] for genre in genres]) * 0.7 + random.normal(0, 0.25, (ARTISTS, 2))
    moods = moods[artists] + random.normal(0, 0.3, (TRACKS, 2))
    nearness = np.exp(-np.square(moods[:, None] - np.array(list(MOODS.values()))).sum(2) / 0.15)

    ids = [f"demo-{number:04}" for number in range(1, TRACKS + 1)]
    tagged = {}
    for track, artist, near in zip(ids, artists, nearness, strict=True):
        tags = [*profiles[artist], *MOODS]
        odds = np.r_[list(profiles[artist].values()), 0.3 * near / near.sum()]
        odds *= random.gamma(1.5, size=len(odds))
        votes = 0 if random.random() < UNTAGGED else 1 + int(listeners[artist] * random.lognormal(0, 0.7))
        tagged[track] = list(zip(tags, random.multinomial(votes, odds / odds.sum()), strict=True))
    details = {
        "artist": {track: f"Demo artist {artist + 1}" for track, artist in zip(ids, artists, strict=True)},
        "title": {track: f"Generated track {number}" for number, track in enumerate(ids, 1)},
        "genre": {track: str(genres[artist]) for track, artist in zip(ids, artists, strict=True)},
    }
    numbers = _sound_and_ratings(ids, genres, artists, moods, random)
    return [Taggings.from_lists(tagged)], details, numbers


def _sound_and_ratings(
    ids: list[str], genres: np.ndarray, artists: np.ndarray, moods: np.ndarray, random: np.random.Generator
) -> dict[str, list[NumericRows]]:
    """Features show the genre, the artist and the mood, which each family of genres expresses its own way.

    Listeners rate the planted mood of some tracks, from 1 to 9.
    """
    numbers = np.array([list(GENRES).index(genre) for genre in genres])[artists]
    families = np.array(
        [next(at for at, family in enumerate(FAMILIES) if genre in family) for genre in GENRES]
    )
    sounds = (
        0.5 * random.normal(size=(len(GENRES), FEATURES))
        + 0.5 * random.normal(size=(len(FAMILIES), FEATURES))[families]
    )
    cues = 0.4 * random.normal(size=(2, FEATURES)) + 0.6 * random.normal(size=(len(FAMILIES), 2, FEATURES))
    features = sounds[numbers] + 0.5 * random.normal(size=(ARTISTS, FEATURES))[artists]
    features += np.einsum("tm,tmf->tf", moods, cues[families[numbers]]) + 0.8 * random.normal(
        size=features.shape
    )
    heard, rated = (np.flatnonzero(random.random(TRACKS) < share) for share in (HEARD, RATED))
    scales = np.c_[moods, moods @ [-(0.5**0.5), 0.5**0.5]]
    ratings = (5 + 3 * scales + random.normal(0, 0.5, scales.shape)).clip(1, 9)
    return {
        "features": [NumericRows([f"sound_{at + 1}" for at in range(FEATURES)], ids, heard, features[heard])],
        "ratings": [NumericRows(["valence", "arousal", "tension"], ids, rated, ratings[rated])],
    }


def _artist_profile(genre: str, random: np.random.Generator) -> dict[str, float]:
    """The odds of each tag but the moods on one artist's tracks."""
    _, decades, styles, instruments = GENRES[genre]
    influence = str(random.choice(list(GENRES), p=_zipf(len(GENRES))))
    profile: dict[str, float] = {}
    for tags, share, focus in [
        ([genre], 0.18, 1),
        (styles.split(", "), 0.2, 2),
        (instruments.split(", "), 0.13, 6),
        (decades.split(), 0.06, 0.5),
        (PLACES, 0.03, 0.2),
        (CHATTER, 0.06, 20),
        ([influence, *GENRES[influence][2].split(", ")], 0.06, 2),
    ]:
        for tag, odds in zip(tags, random.dirichlet(focus * _zipf(len(tags))), strict=True):
            profile[tag] = profile.get(tag, 0) + share * odds
    return profile


def _zipf(size: int, exponent: float = 1) -> np.ndarray:
    weights = 1 / np.arange(1, size + 1) ** exponent
    return weights / weights.sum()
