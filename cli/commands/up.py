from argparse import ArgumentParser, Namespace

from madstream.cli.terminal import report, verdict_line, write_lines
from madstream.messages.errors import MadstreamError
from madstream.ops.local.demo import run_demo
from madstream.ops.local.processes import until_stopped, watch
from madstream.ops.local.stack import local_stack, with_free_web_port
from madstream.ops.settings import StackSettings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--demo", action="store_true", help="send sample posts and show verdicts")


def main(settings: StackSettings, arguments: Namespace) -> int:
    if arguments.demo and settings.no_agent:
        raise MadstreamError("--demo needs the agent: leave out --no-agent")
    settings = with_free_web_port(settings, report)
    with until_stopped(), local_stack(settings, report) as services:
        servers = f"kafka={settings.brokers}  triton={settings.triton}"
        page = "" if settings.no_web else f"  web={settings.web_url}"
        print(f"ready  {servers}{page}  home={settings.home}", flush=True)
        if arguments.demo:
            for post in run_demo(settings, services):
                write_lines([verdict_line(post.id, post.text, post)])
        if not settings.no_web:
            report(f"Flagged posts wait for review at {settings.web_url}")
        report("Try `madstream send FILE` and `madstream tail` in another terminal. Ctrl-C stops.")
        watch(services)
    return 0
