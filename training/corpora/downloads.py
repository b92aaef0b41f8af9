"""Who made each public corpus, on what terms, and where its authors publish it."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from madstream.messages.errors import MadstreamError, needs_extra

_GITHUB = "https://raw.githubusercontent.com"
_UNSTATED = "none seen: ask the authors"
_ON_REQUEST = "given out on request"
_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class Source:
    authors: str
    terms: str
    url: str | None = None  # of a folder, only where the authors themselves publish the files
    sha256: Mapping[str, str] = field(default_factory=dict)


SOURCES = {
    "hatexplain": Source(
        "Mathew et al. 2021, as split by Sarkar 2021",
        "MIT",
        f"{_GITHUB}/imdiptanu/MAD/6e9727d088059a459f2ad61e72575890f22615bf/datasets",
        {
            "hatexplain_train.csv": (
                "627e1e463f3563d137ec93d69b8a9063417b71bfca2e7011bd245031f2dde5d2"
            ),
            "hatexplain_dev.csv": (
                "2071db08a47ba2600c39e334bfedf27f9e23e81eeca3bc647885766c97a0e6e5"
            ),
            "hatexplain_test.csv": (
                "b248576cd4ab1d3d375330daee0d7155abd2a54d042b9fc18de8869bcd8ba01c"
            ),
        },
    ),
    "toxic-spans": Source(
        "Pavlopoulos et al. 2021",
        "CC0",
        f"{_GITHUB}/ipavlopoulos/toxic_spans/beaf170538df8275c3447b2e26070f2f82e55272"
        "/SemEval2021/data",
        {
            "tsd_train.csv": "b538ea2d64ed7c306ff8f010a25a5286bef6ce61d469042482ba64efc1ddd6cd",
            "tsd_trial.csv": "6bb8e9a16470c0269ac8727fd8bb77df68d8fb27955d9f5ff29ad724505622e8",
            "tsd_test.csv": "74f4dd086667fdad6198539ff9201d1f25f3a94c5169da1e7643a949974bf6b8",
        },
    ),
    "davidson": Source(
        "Davidson et al. 2017",
        "MIT",
        f"{_GITHUB}/t-davidson/hate-speech-and-offensive-language/master/data",
        {"labeled_data.csv": "fcb8bc7c68120ae4af04a5b9acd58585513ede11e1548ebf36a5c2040b6f6281"},
    ),
    "olid": Source("Zampieri et al. 2019", "cite the paper"),
    "hateval": Source("Basile et al. 2019", _ON_REQUEST),
    "waseem": Source("Waseem and Hovy 2016", _UNSTATED),
    "founta": Source("Founta et al. 2018", _ON_REQUEST),
    "solid": Source("Rosenthal et al. 2021", _UNSTATED),
    "dynahate": Source("Vidgen et al. 2021", _UNSTATED),
    "hatemoji": Source("Kirk et al. 2022", "CC BY 4.0"),
    "measuring-hate-speech": Source("Kennedy et al. 2020", "CC BY 4.0"),
    "cad": Source("Vidgen et al. 2021", _UNSTATED),
    "jigsaw-six-labels": Source("Jigsaw", "CC0; the text is CC BY-SA 3.0"),
    "jigsaw-binary": Source("Jigsaw", "CC0; the text is CC BY-SA 3.0"),
    "identity-templates": Source("Dixon et al. 2018", "CC BY 4.0"),
    "plain/reddit": Source("Demszky et al. 2020 (GoEmotions)", "Apache-2.0"),
    "plain/tweets-casual": Source("TweetEval's emoji task", "Twitter's"),
    "plain/tweets-news": Source("TweetEval's sentiment task", "CC BY 3.0, and Twitter's"),
}


def fetch(names: Sequence[str], data: Path, mirror: str | None = None) -> Iterator[Path]:
    """Yield each file of the corpora once it is in `data` and whole. None is overwritten."""
    offered = [name for name, source in SOURCES.items() if source.url]
    if others := [name for name in names if name not in offered]:
        raise MadstreamError(
            f"{others[0]!r} cannot be downloaded: choose from {', '.join(offered)}, "
            "or put its files in --data as docs/guides/training.md lays them out"
        )
    for name in names or offered:
        source = SOURCES[name]
        folder = f"{mirror.rstrip('/')}/{name}" if mirror else source.url
        for file, sha256 in source.sha256.items():
            path = data / name / file
            if not path.exists():
                _download(f"{folder}/{file}", sha256, path)
            elif hashlib.sha256(path.read_bytes()).hexdigest() != sha256:
                raise MadstreamError(f"{path} is not the published file: move it away")
            yield path


def _download(url: str, sha256: str, path: Path) -> None:
    with needs_extra("downloading", "data"):
        import pooch

    pooch.get_logger().setLevel("ERROR")  # it would print any password in a mirror's address
    downloader = pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        pooch.retrieve(url, sha256, path.name, path.parent, downloader=downloader)
    except OSError as error:
        cause = f"cannot download {path.name} ({type(error).__name__}): check the network"
    except ValueError:
        cause = f"{path.name} fails its checksum: try again"
    else:
        return
    if not any(path.parent.iterdir()):
        path.parent.rmdir()  # or the corpus would count as present
    raise MadstreamError(f"{cause}, or name another server with --mirror")
