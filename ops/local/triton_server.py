"""Run the Triton server that NVIDIA's nvidia-pytriton wheel holds."""

import os
import platform
import secrets
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from madstream.messages.errors import MadstreamError, needs_extra
from madstream.models.settings import EngineSettings
from madstream.models.version import Version, bundled_repository
from madstream.ops.local.processes import running
from madstream.ops.local.served_models import ServedModels
from madstream.ops.local.triton_keeper import Triton
from madstream.ops.rollouts.repository import Repository
from madstream.ops.settings import TritonSettings
from madstream.stream.tls import tls_context

_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
# Every API but health, configuration and inference. In Triton 2.51 the first lets any client run
# code. They open only to a header whose name, having a space, no client can send.
_CLOSED = "shared-memory,model-repository,metadata,statistics,trace,logging"
_LAST_WORDS_SECONDS = 2


@dataclass(frozen=True)
class TritonInstall:
    root: Path
    libraries: list[Path]


def find_triton() -> TritonInstall:
    """Locate the server and the libraries that it loads, or say what is missing."""
    spec = find_spec("pytriton")
    if spec is None or spec.origin is None:
        raise MadstreamError(
            f"Triton needs Linux with glibc 2.35 or later, and this is {platform.platform()}: "
            "use a newer system, or `madstream score`, which needs no server"
        )
    package = Path(spec.origin).parent
    libpython = f"libpython{_PYTHON}.so.1.0"
    for folder in (Path(sysconfig.get_config_var("LIBDIR")), Path(sys.base_prefix, "lib")):
        if (folder / libpython).exists():
            return TritonInstall(
                package / "tritonserver", [package.parent / "nvidia_pytriton.libs", folder]
            )
    raise MadstreamError(
        f"Triton needs {libpython}: install it, as with `sudo apt install libpython{_PYTHON}`, "
        "or use a Python built with --enable-shared"
    )


def check_servable(settings: TritonSettings) -> None:
    """Raise now, in one line, what Triton would otherwise bury in its log."""
    find_triton()
    Version.open(_repository(settings).path)
    if settings.triton_server_cert_file:
        tls_context(
            settings.triton_client_ca_file,
            settings.triton_server_cert_file,
            settings.triton_server_key_file,
        )
    if settings.device == "cuda":
        with needs_extra("--device cuda", "cuda"):
            from madstream.models.engines.cuda import require_cuda
        require_cuda()


@contextmanager
def triton_server(
    install: TritonInstall, settings: TritonSettings, log: Path | None
) -> Iterator[Triton]:
    """Start Triton with only its gRPC service. It listens once it has loaded the models."""
    settings.cache.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        name = stack.enter_context(
            tempfile.TemporaryDirectory(prefix="triton-", dir=settings.cache)
        )
        # The backend puts its paths on a shell's command line with no quotes, so it is given
        # only plain names, relative to this folder.
        folder = Path(name)
        regions = f"madstream-{folder.name}"
        models = ServedModels(_repository(settings), folder / "repository", settings.instances)
        # It looks beside itself for a stub that was built for this Python.
        backend = shutil.copytree(install.root / "backends/python", folder / "backends/python")
        stubs = install.root / "python_backend_stubs" / _PYTHON
        shutil.copy(stubs / "triton_python_backend_stub", backend)
        command = [
            str(install.root / "bin" / "tritonserver"),
            "--model-repository=repository",
            "--model-control-mode=poll",
            "--repository-poll-secs=1",
            "--exit-on-error=false",  # a candidate that fails to load must not keep it down
            "--backend-directory=backends",
            f"--grpc-address={settings.triton_host}",
            f"--grpc-port={settings.triton_port}",
            f"--grpc-restricted-protocol={_CLOSED}:no key={secrets.token_hex()}",
            f"--backend-config=python,shm-region-prefix-name={regions}",
            "--allow-http=false",
            "--allow-metrics=false",
            "--disable-auto-complete-config",
            "--exit-timeout-secs=5",
            *_tls_options(settings),
        ]
        environment = {
            **settings.environment(EngineSettings),
            # The stub takes its packages from the first Python on the path.
            "PATH": _prepended("PATH", [Path(sys.executable).parent]),
            "LD_LIBRARY_PATH": _prepended("LD_LIBRARY_PATH", install.libraries),
        }
        stack.callback(_free_shared_memory, regions)
        with running("Triton", command, log, environment, folder, piped=True) as service:
            address = settings.triton_host, settings.triton_port
            triton = Triton(service.name, service.process, log, models, *address)
            (reader := threading.Thread(target=triton.pass_on_its_output, daemon=True)).start()
            stack.callback(reader.join, _LAST_WORDS_SECONDS)
            with triton.kept():
                yield triton


def _free_shared_memory(prefix: str) -> None:
    """A Triton that is killed leaves it behind."""
    for region in Path("/dev/shm").glob(f"{prefix}*"):
        region.unlink(missing_ok=True)


class RestartingTriton(ExitStack):
    """Starts again after a crash, which a post may have caused: the agents find out which."""

    name = "Triton"

    def __init__(
        self, settings: TritonSettings, log: Path | None, say: Callable[[str], object]
    ) -> None:
        super().__init__()
        self._start = partial(triton_server, find_triton(), settings, log)
        self._say = say
        if log:
            log.write_bytes(b"")
        self._triton = self.enter_context(self._start())

    @property
    def process(self) -> subprocess.Popen[bytes]:
        return self._triton.process

    def wait_until_serving(self) -> None:
        self._triton.wait_until(self._triton.is_serving)

    def check_alive(self) -> None:
        """Raises MadstreamError if it has crashed and cannot start again."""
        if self._triton.has_crashed():
            self._say(f"madstream: {self._triton.failure('crashed, and starts again')}")
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.close()
            self._triton = self.enter_context(self._start())
            self.wait_until_serving()


def _tls_options(settings: TritonSettings) -> list[str]:
    if not settings.triton_server_cert_file:
        return []
    options = [
        "--grpc-use-ssl=true",
        f"--grpc-server-cert={settings.triton_server_cert_file}",
        f"--grpc-server-key={settings.triton_server_key_file}",
    ]
    if clients := settings.triton_client_ca_file:
        options += ["--grpc-use-ssl-mutual=true", f"--grpc-root-cert={clients}"]
    return options


def _repository(settings: TritonSettings) -> Repository:
    return Repository(settings.repo or bundled_repository())


def _prepended(variable: str, folders: list[Path]) -> str:
    return os.pathsep.join(filter(None, [*map(str, folders), os.environ.get(variable)]))
