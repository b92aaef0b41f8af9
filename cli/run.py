from argparse import Namespace

from madstream.stream.logs import configure_logs
from madstream.stream.settings import AgentSettings
from madstream.stream.worker import run_agent


def main(settings: AgentSettings, _: Namespace) -> int:
    configure_logs()
    run_agent(settings)
    return 0
