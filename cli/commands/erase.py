from argparse import ArgumentParser, Namespace

from madstream.cli.terminal import print_table, warn
from madstream.messages.errors import MadstreamError
from madstream.ops.erasing.erase import erase
from madstream.ops.settings import EraseSettings


def add_arguments(parser: ArgumentParser) -> None:
    for name, meaning in [("id", "the post of this id"), ("author", "every post by this author")]:
        parser.add_argument(
            f"--{name}", action="extend", nargs="+", default=[], help=f"{meaning}; takes several"
        )


def main(settings: EraseSettings, arguments: Namespace) -> int:
    if not (named := [*arguments.id, *arguments.author]) or not all(named):
        raise MadstreamError("say what to erase: give --id ID, or --author NAME")
    erased = erase(settings, arguments.id, arguments.author, warn)
    print(
        f"Reviews removed from {settings.reviews_topic}: {erased.reviews:,}. No client can read "
        "them now, and Kafka deletes their files at its next check, by default within 6 minutes.\n"
        "A running review page drops the posts within seconds, and a stopped one when it starts. "
        "No refresh from the topics learns them again."
    )
    if erased.authorless:
        print(
            f"Reviewed posts whose author is not known, and which stay: {erased.authorless:,}. "
            "Erase any that are this author's with --id."
        )
    print("\nThe text remains on these topics until their retention ends:")
    print_table([[f"  {topic}", _duration(ms)] for topic, ms in erased.retention.items()])
    print("It is also in any export that you made, and has shaped any version that learnt from it.")
    return 0


def _duration(milliseconds: int | None) -> str:
    if milliseconds is None:
        return "unknown: this user may not see the topic's settings"
    return "for ever" if milliseconds < 0 else f"{milliseconds / 86_400_000:.3g} days"
