from argparse import Namespace

from madstream.ops.processes import require_free_port, until_stopped, watch
from madstream.ops.settings import TritonSettings
from madstream.ops.triton_server import check_servable, find_triton, triton_server


def main(settings: TritonSettings, _: Namespace) -> int:
    require_free_port(settings.triton_host, settings.triton_port, "--triton-port")
    install = find_triton()
    check_servable(settings)
    address = f"{settings.triton_host}:{settings.triton_port}"
    with until_stopped(), triton_server(install, settings, log=None) as triton:
        triton.wait_until(triton.is_serving)
        print(f"ready  triton={address}", flush=True)
        watch([triton])
    return 0
