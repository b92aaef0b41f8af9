import sys
import time
from argparse import Namespace
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from madstream.cli.model_output import print_listing, print_report, print_roles
from madstream.cli.settings import RolloutSettings
from madstream.cli.terminal import json_line, report, write_lines
from madstream.messages.errors import MadstreamError, Unavailable
from madstream.models.roles import Candidate
from madstream.models.version import bundled_version, digest_of
from madstream.ops.rollouts.listing import listing
from madstream.ops.rollouts.repository import Repository, seed_repository
from madstream.ops.rollouts.role_changes import Roller, prunable, roller, smoke_test


def main(settings: RolloutSettings, arguments: Namespace) -> int:
    if arguments.action == "init":
        seed_repository(settings.repository)
        print(f"{settings.repository} holds the bundled model as version 1")
    else:
        _ACTIONS[arguments.action](Repository(settings.repository), settings, arguments)
    return 0


def _list(repository: Repository, _: RolloutSettings, arguments: Namespace) -> None:
    found = listing(repository)
    if arguments.json:
        write_lines([json_line(found.model_dump(mode="json"))])
    else:
        print_listing(found)
        for notice in found.notices:
            _warn(notice)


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
    with _roller(repository, settings, arguments) as rolling:
        rollout = rolling.trial(trial)
    if trial.mode == "canary" or arguments.offline:
        print_roles(rollout)
        return
    print_roles(rollout, sys.stderr if arguments.json else sys.stdout)
    time.sleep(arguments.seconds if is_new else 0)
    try:
        _report(repository, settings, arguments)
    except Unavailable as error:
        report(f"madstream: the shadow runs, but its figures cannot be read: {error}")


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
    with _roller(repository, settings, arguments) as rolling:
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
        print_roles(rolling.promote(arguments.version, before.live, summary(checks), not passed))


def _rollback(repository: Repository, settings: RolloutSettings, _: Namespace) -> None:
    with roller(repository, settings, _warn) as rolling:
        print_roles(rolling.roll_back())


def _unload(repository: Repository, settings: RolloutSettings, arguments: Namespace) -> None:
    with roller(repository, settings, _warn) as rolling:
        print_roles(rolling.unload(arguments.version))


def _prune(repository: Repository, _: RolloutSettings, arguments: Namespace) -> None:
    versions = arguments.versions or prunable(repository, arguments.keep)
    for version in versions:
        repository.prune(version)
        print(f"pruned version {version}")
    if not versions:
        print("nothing to prune")


def _roller(
    repository: Repository, settings: RolloutSettings, arguments: Namespace
) -> AbstractContextManager[Roller]:
    return roller(repository, None if arguments.offline else settings)


def _warn(message: str) -> None:
    report(f"madstream: {message}")


_ACTIONS: dict[str, Callable[[Repository, RolloutSettings, Namespace], None]] = {
    "list": _list,
    "publish": _publish,
    "shadow": _trial,
    "canary": _trial,
    "report": _report,
    "promote": _promote,
    "rollback": _rollback,
    "unload": _unload,
    "prune": _prune,
}
