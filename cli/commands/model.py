import sys
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from madstream.cli.arguments import add_corpus_arguments, add_label_arguments, count
from madstream.cli.model_output import print_listing, print_report, print_roles
from madstream.cli.settings import RolloutSettings
from madstream.cli.terminal import json_line, report, warn, write_lines
from madstream.messages.errors import MadstreamError, Unavailable
from madstream.models.roles import Candidate
from madstream.models.version import bundled_version, digest_of
from madstream.ops.rollouts.listing import listing
from madstream.ops.rollouts.repository import Repository, seed_repository
from madstream.ops.rollouts.role_changes import RoleChanger, prunable, role_changer, smoke_test


def add_arguments(parser: ArgumentParser) -> list[ArgumentParser]:
    """Return the parser of each action."""
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    sub = {
        name: actions.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        for name, (_, summary) in _ACTIONS.items()
    }
    sub["publish"].add_argument(
        "folder", metavar="FOLDER", help="a version folder, or `bundled` for this release's model"
    )
    for name in ("shadow", "canary", "promote", "unload"):
        sub[name].add_argument("version", type=count, metavar="VERSION")
    sub["report"].add_argument("version", type=count, nargs="?", metavar="VERSION")
    for name in ("shadow", "canary"):
        sub[name].add_argument(
            "--percent", type=_percent, default=10, metavar="N", help="of the posts (default: 10)"
        )
    sub["shadow"].add_argument(
        "--seconds", type=count, default=10, metavar="N", help="wait to report (default: 10)"
    )
    for name in ("shadow", "canary", "promote"):
        sub[name].add_argument("--offline", action="store_true", help="ask no Triton")
    for name in ("list", "shadow", "report"):
        sub[name].add_argument("--json", action="store_true", help="write JSON")
    sub["promote"].add_argument(
        "--force", action="store_true", help="override the gate; the history records it"
    )
    add_label_arguments(sub["promote"])
    add_corpus_arguments(sub["promote"])
    which = sub["prune"].add_mutually_exclusive_group()
    which.add_argument("versions", type=count, nargs="*", default=[], metavar="VERSION")
    which.add_argument(
        "--keep", type=count, default=2, metavar="N", help="spare the newest N (default: 2)"
    )
    return list(sub.values())


def _percent(text: str) -> float:
    try:
        if 0 < (percent := float(text.removesuffix("%"))) <= 100:
            return percent
    except ValueError:
        pass
    raise ArgumentTypeError("give a number above 0, and at most 100")


def main(settings: RolloutSettings, arguments: Namespace) -> int:
    if arguments.action == "init":
        seed_repository(settings.repository)
    action, _ = _ACTIONS[arguments.action]
    action(Repository(settings.repository), settings, arguments)
    return 0


def _init(repository: Repository, _: RolloutSettings, __: Namespace) -> None:
    print(f"{repository.path} holds the bundled model as version 1")


def _list(repository: Repository, _: RolloutSettings, arguments: Namespace) -> None:
    found = listing(repository)
    if arguments.json:
        write_lines([json_line(found.model_dump(mode="json"))])
    else:
        print_listing(found)
        for notice in found.notices:
            warn(notice)


def _publish(repository: Repository, _: RolloutSettings, arguments: Namespace) -> None:
    if arguments.folder != "bundled":
        print(f"published version {repository.publish(Path(arguments.folder), smoke_test)}")
        return
    numbers = {digest: number for number, digest in repository.digests().items()}
    if number := numbers.get(digest_of(bundled_version())):
        print(f"the bundled model is version {number} already")
    else:
        print(f"published version {repository.publish(bundled_version(), smoke_test, 'bundled')}")


def _trial(repository: Repository, settings: RolloutSettings, arguments: Namespace) -> None:
    trial = Candidate(version=arguments.version, mode=arguments.action, percent=arguments.percent)
    is_new = repository.read().rollout.candidate != trial
    with _changer(repository, settings, arguments) as changer:
        rollout = changer.trial(trial)
    if trial.mode == "canary" or arguments.offline:
        print_roles(rollout)
        return
    print_roles(rollout, sys.stderr if arguments.json else sys.stdout)
    time.sleep(arguments.seconds if is_new else 0)
    try:
        _report(repository, settings, arguments)
    except Unavailable as error:
        warn(f"the shadow runs, but its figures cannot be read: {error}")


def _report(repository: Repository, settings: RolloutSettings, arguments: Namespace) -> None:
    from madstream.ops.rollouts.shadow_report import read_comparisons, shadow_report

    rollout = repository.read().rollout
    version = arguments.version or (rollout.candidate and rollout.candidate.version)
    if not version:
        raise MadstreamError("no version is on trial: name one, or start `madstream model shadow`")
    found = shadow_report(read_comparisons(settings, settings.shadow_topic), rollout.live, version)
    if arguments.json:
        write_lines([json_line(found.model_dump())])
    else:
        print_report(found)


def _promote(repository: Repository, settings: RolloutSettings, arguments: Namespace) -> None:
    from madstream.cli.gate import evaluation_sets, print_checks
    from madstream.ops.rollouts.gating import run_gate, summary

    before, folder = repository.read().rollout, repository.folder(arguments.version)
    before.promoted(arguments.version)  # which refuses the live version, before minutes of scoring
    if not (settings.data or arguments.force):
        raise MadstreamError(
            "the gate needs evaluation data: give --data with a labelled file or a folder of "
            "corpora, or --force to promote without it"
        )
    with _changer(repository, settings, arguments) as changer:
        checks = []
        if sets := evaluation_sets(settings, arguments):
            checks = run_gate(repository.folder(before.live), folder, sets, settings, report)
            print_checks(checks)
        passed = bool(checks) and all(check.passed for check in checks)
        if not (passed or arguments.force):
            raise MadstreamError(
                f"version {arguments.version} {summary(checks)}: it is not promoted; "
                "--force overrides the gate"
            )
        print_roles(changer.promote(arguments.version, before.live, summary(checks), not passed))


def _rollback(repository: Repository, settings: RolloutSettings, _: Namespace) -> None:
    with role_changer(repository, settings, warn) as changer:
        print_roles(changer.roll_back())


def _unload(repository: Repository, settings: RolloutSettings, arguments: Namespace) -> None:
    with role_changer(repository, settings, warn) as changer:
        print_roles(changer.unload(arguments.version))


def _prune(repository: Repository, _: RolloutSettings, arguments: Namespace) -> None:
    versions = arguments.versions or prunable(repository, arguments.keep)
    for version in versions:
        repository.prune(version)
        print(f"pruned version {version}")
    if not versions:
        print("nothing to prune")


def _changer(
    repository: Repository, settings: RolloutSettings, arguments: Namespace
) -> AbstractContextManager[RoleChanger]:
    return role_changer(repository, None if arguments.offline else settings)


_ACTIONS: dict[str, tuple[Callable[[Repository, RolloutSettings, Namespace], None], str]] = {
    "init": (_init, "make a model repository that holds the bundled model"),
    "list": (_list, "show the versions, their roles and metrics, and the history"),
    "publish": (_publish, "check a version folder, and add it under the next number"),
    "shadow": (_trial, "score a sample of the traffic with a version too, and compare"),
    "report": (_report, "show how the shadow compares with the live version so far"),
    "canary": (_trial, "give a version a share of the posts"),
    "promote": (_promote, "make a version live, if it passes the gate"),
    "rollback": (_rollback, "end the canary, or else return to the previous version"),
    "unload": (_unload, "take a version out of Triton's memory, which ends its trial"),
    "prune": (_prune, "delete versions that have no role"),
}
