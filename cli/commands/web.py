from argparse import Namespace

from madstream.stream.runtime.logs import configure_logs
from madstream.web.server import run_web
from madstream.web.settings import WebSettings


def main(settings: WebSettings, _: Namespace) -> int:
    configure_logs()
    run_web(settings)
    return 0
