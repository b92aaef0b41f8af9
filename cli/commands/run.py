from argparse import Namespace

from madstream.stream.agent import run_agent
from madstream.stream.runtime.logs import configure_logs
from madstream.stream.settings import AgentSettings


def main(settings: AgentSettings, _: Namespace) -> int:
    configure_logs()
    run_agent(settings)
    return 0
