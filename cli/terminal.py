"""Print for people. Whatever came from a post is shown as text, never obeyed by the terminal."""

import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence

from madstream.messages.decision import Decision
from madstream.messages.jsontext import encode_json
from madstream.messages.verdict import HARMLESS, UNDETERMINED

# Control characters, line separators, direction overrides, and halves of surrogate pairs.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_LABEL_STYLES = {HARMLESS: "32", "hate": "1;31"}
_ABUSE_STYLE = "1;33"
_SPAN_STYLE = "1;37;41"
_POLICY_STYLE = "1;36"
_DIM = "2"


def printable(text: str) -> str:
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def as_text(data: bytes | None) -> str | None:
    return None if data is None else data.decode("utf-8", "backslashreplace")


def report(message: str) -> None:
    print(printable(message), file=sys.stderr)


def warn(message: str) -> None:
    report(f"madstream: {message}")


def write_lines(lines: Iterable[bytes]) -> None:
    sys.stdout.buffer.writelines(line + b"\n" for line in lines)
    sys.stdout.buffer.flush()


def json_line(document: object) -> bytes:
    line = encode_json(document)
    if sys.stdout.isatty():
        return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", line.decode()).encode()
    return line


def verdict_line(post_id: str, text: str, decision: Decision) -> bytes:
    """Show the label, the probability of abuse, the id, and the text with its spans marked."""
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")

    def styled(text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if colour else text

    shown, position = [], 0
    for span in decision.spans:
        words = printable(span.text)
        shown.append(printable(text[position : span.start]))
        shown.append(styled(words, _SPAN_STYLE) if colour else f"«{words}»")
        position = span.end
    shown.append(printable(text[position:]))
    style = _LABEL_STYLES.get(decision.label, _ABUSE_STYLE)
    label = styled(f"{decision.label:<9} {decision.abuse:.2f}", style)
    note = styled(f"  ({', '.join(decision.harms)})", _ABUSE_STYLE) if decision.harms else ""
    if not decision.supported and decision.language != UNDETERMINED:
        note += styled(f"  (unsupported language: {printable(decision.language)})", _DIM)
    if decision.action != ("review" if decision.is_harmful else "allow"):
        rules = ", ".join(dict.fromkeys(reason["rule"] for reason in decision.reasons))
        note += styled(f"  ({decision.action} by policy: {printable(rules)})", _POLICY_STYLE)
    return f"{label}  {styled(printable(post_id), _DIM)}  {''.join(shown)}{note}".encode()


def print_table(rows: Sequence[Sequence[str]]) -> None:
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def print_metrics(metrics: Mapping[str, Mapping[str, float]]) -> None:
    print_table(
        [
            [corpus if at == 0 else "", name, f"{value:g}"]
            for corpus, figures in metrics.items()
            for at, (name, value) in enumerate(figures.items())
        ]
    )
