from argparse import ArgumentParser, Namespace

from madstream.cli.settings import OptionalDataSettings
from madstream.cli.terminal import print_table, report
from madstream.messages.errors import MadstreamError
from madstream.training.corpora.data_folder import corpora_in
from madstream.training.corpora.downloads import SOURCES, fetch


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=["list", "fetch"], default="list")
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help="what to fetch (default: all that can be)"
    )
    parser.add_argument(
        "--mirror", metavar="URL", help="fetch from a server that is laid out as the data folder"
    )


def main(settings: OptionalDataSettings, arguments: Namespace) -> int:
    if arguments.action == "fetch":
        if settings.data is None:
            raise MadstreamError("there is nowhere to put the corpora: name a folder with --data")
        for path in fetch(arguments.names, settings.data, arguments.mirror):
            report(f"{path} has the right checksum ({SOURCES[path.parent.name].terms})")
        return 0
    if arguments.names:
        raise MadstreamError("`list` takes no names: drop them, or use `fetch`")
    present = corpora_in(settings.data) if settings.data else []
    rows = [["corpus", "by", "terms", "download", "in --data"]] + [
        [
            name,
            source.authors,
            source.terms,
            *("yes" if x else "no" for x in (source.url, name in present)),
        ]
        for name, source in SOURCES.items()
    ]
    print_table([row if settings.data else row[:-1] for row in rows])
    return 0
