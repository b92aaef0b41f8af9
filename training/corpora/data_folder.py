"""Find and read the corpora in a data folder."""

import csv
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from madstream.messages.errors import MadstreamError
from madstream.training.corpora import public
from madstream.training.corpora.collected import FOLDERS, collected
from madstream.training.corpora.corpus import Corpus
from madstream.training.corpora.own_file import SUFFIXES, read_own_corpus

Reader = Callable[[Path], Corpus]

# Each corpus's place in the data folder, and its reader. The last three have only a test split.
READERS: dict[str, tuple[str, Reader]] = {
    "hatexplain": ("hatexplain", public.hatexplain),
    "toxic-spans": ("toxic-spans", public.toxic_spans),
    "olid": ("olid", public.olid),
    "davidson": ("davidson", public.davidson),
    "dynahate": ("extra/dynahate.csv", public.hate_or_not),
    "hatemoji": ("extra/hatemojibuild.csv", public.hate_or_not),
    "measuring-hate-speech": ("extra/measuring_hate_speech.csv", public.measuring_hate_speech),
    "cad": ("extra/cad.csv", public.cad),
    "jigsaw-six-labels": ("extra/jigsaw_six_labels.csv", public.jigsaw_six_labels),
    "jigsaw-binary": ("extra/jigsaw_binary.csv", public.jigsaw_binary),
    "identity-templates": ("extra/identity_templates.csv", public.identity_templates),
    "solid": ("solid", public.solid),
    "founta": ("founta", public.founta),
    "waseem": ("waseem", public.waseem),
    "hateval": ("hateval", public.hateval),
}
_PLAIN = "plain/"
# Read only when named, so that `evaluate` and `train` meet HatEval's test split alone.
_HATEVAL_FULL = "hateval-full"
_SOLID_ABOVE = re.compile(r"solid/(0?\.\d+)")


def read_corpus(name: str, data: Path) -> Corpus:
    """Read a public corpus by its name, or a user's file; docs/guides/corpora.md has the forms."""
    reader: Reader
    if name.lower().endswith(SUFFIXES):
        path = Path(name).expanduser()
        return read_own_corpus(data / path if (data / path).exists() else path)
    if name.startswith(_PLAIN):
        place, reader = f"{name}.txt", public.plain
    elif name.startswith(FOLDERS):
        place, reader = f"{name}.jsonl", collected
    elif name in READERS:
        place, reader = READERS[name]
    elif name == _HATEVAL_FULL:
        place, reader = "hateval", public.hateval_full
    elif above := _SOLID_ABOVE.fullmatch(name):
        place, reader = "solid", partial(public.solid_above, float(above[1]))
    else:
        raise MadstreamError(
            f"there is no corpus named {name!r}: choose from {', '.join(READERS)}, "
            f"{_HATEVAL_FULL}, solid/SCORE, {_PLAIN}NAME, "
            f"{', '.join(folder + 'NAME' for folder in FOLDERS)}, or give a file"
        )
    try:
        return reader(data / place)
    except FileNotFoundError as error:
        raise MadstreamError(
            f"{error.filename} is missing: point --data at the folder that holds {place}"
        ) from None
    except (KeyError, TypeError, ValueError, SyntaxError, csv.Error) as error:
        raise MadstreamError(
            f"{data / place} is not in its publisher's format ({error!r}): use the files unchanged"
        ) from None


def corpora_in(data: Path) -> list[str]:
    """Name the corpora that `data` holds."""
    known = [name for name, (place, _) in READERS.items() if (data / place).exists()]
    suffixes = {_PLAIN: "txt"} | dict.fromkeys(FOLDERS, "jsonl")
    return known + [
        folder + path.stem
        for folder, suffix in suffixes.items()
        for path in sorted(data.glob(f"{folder}*.{suffix}"))
    ]
