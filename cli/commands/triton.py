from argparse import Namespace

from madstream.cli.terminal import report
from madstream.ops.local.processes import require_free_port, until_stopped, watch
from madstream.ops.local.triton_server import RestartingTriton, check_servable
from madstream.ops.settings import TritonSettings


def main(settings: TritonSettings, _: Namespace) -> int:
    require_free_port(settings.triton_host, settings.triton_port, "--triton-port")
    check_servable(settings)
    with until_stopped(), RestartingTriton(settings, None, report) as triton:
        triton.wait_until_serving()
        print(f"ready  triton={settings.triton_host}:{settings.triton_port}", flush=True)
        watch([triton])
    return 0
