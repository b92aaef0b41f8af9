"""What `madstream model` prints for people."""

from statistics import fmean
from typing import TYPE_CHECKING, TextIO

from madstream.cli.terminal import print_table
from madstream.ops.rollouts.listing import Entry, Listing
from madstream.ops.rollouts.state import HistoryEntry, Rollout

if TYPE_CHECKING:
    from madstream.ops.rollouts.shadow_report import ShadowReport
    from madstream.stream.shadow import Opinion

_EVENTS = 20


def print_roles(rollout: Rollout, file: TextIO | None = None) -> None:
    roles = [f"version {rollout.live} is live"]
    if trial := rollout.candidate:
        roles.append(f"version {trial.version} is the {trial.mode} on {trial.percent:g}% of posts")
    if rollout.previous:
        roles.append(f"version {rollout.previous} is the previous one")
    print("; ".join(roles), file=file, flush=True)


def print_listing(found: Listing) -> None:
    def row(entry: Entry) -> list[str]:
        role = entry.role or ""
        if found.candidate and role == found.candidate.mode:
            role += f" {found.candidate.percent:g}%"
        loaded = "yes" if entry.loaded else ""
        facts = [entry.digest or "", entry.encoder or "", entry.problem or _f1(entry)]
        return [str(entry.version), role, loaded, *facts]

    titles = ["version", "role", "loaded", "digest", "encoder", "metrics"]
    print_table([titles, *map(row, found.versions)])
    if found.history:
        print()
        events = map(_event, found.history[-_EVENTS:])
        print_table([["time (UTC)", "user", "action", "version", ""], *events])


def _f1(entry: Entry) -> str:
    scores = {
        name: each["flagged_f1"] for name, each in entry.metrics.items() if "flagged_f1" in each
    }
    if len(scores) > 1:
        return f"F1 {fmean(scores.values()):.3f}, the mean of {len(scores)} dev sets"
    return "".join(f"F1 {score:.3f} on {name}" for name, score in scores.items())


def _event(event: HistoryEntry) -> list[str]:
    notes = [event.percent and f"{event.percent:g}%", event.forced and "forced", event.note]
    note = ", ".join(part for part in notes if part)
    return [f"{event.time:%Y-%m-%d %H:%M:%S}", event.user, event.action, str(event.version), note]


def print_report(found: "ShadowReport") -> None:
    print(f"compared {found.posts:,} posts; the shadow failed on {found.failed_posts:,} more")
    if not (found.live and found.shadow):
        print("`madstream model report` shows the figures once posts have passed")
        return
    print(f"agreement: {found.label_agreement:.1%} of labels, {found.flag_agreement:.1%} of flags")
    print(f"change in flag rate: {100 * (found.flag_rate_change or 0):+.1f} points\n")
    size = f"a batch (mean {found.posts / found.batches:.0f} posts)"
    print_table(
        [["", "version", "flag rate", f"p50 latency of {size}", "p99"]]
        + [
            [name, str(f.version), f"{f.flag_rate:.1%}", f"{f.p50_ms:g} ms", f"{f.p99_ms:g} ms"]
            for name, f in [("live", found.live), ("shadow", found.shadow)]
        ]
    )
    if found.disagreements:
        print()
        rows = [[d.id, _opinion(d.live), _opinion(d.shadow), d.text] for d in found.disagreements]
        print_table([["disagreement", "live", "shadow", "text"], *rows])


def _opinion(opinion: "Opinion") -> str:
    return f"{opinion.label} {opinion.abuse:.2f}{' flagged' if opinion.flagged else ''}"
