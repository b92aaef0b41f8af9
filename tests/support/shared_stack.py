"""One Kafka and one Triton for all of pytest's workers."""

import fcntl
import json
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace

from madstream.stream.runtime.locks import locked
from tests.support.processes import Stack


@contextmanager
def shared_stack(folder):
    """The first worker to ask starts them, and stops them once no worker has them."""
    addresses = folder / "stack.json"
    with ExitStack() as servers, (folder / "users.lock").open("a") as users:
        with locked(folder / "start.lock"):
            if is_owner := not addresses.exists():
                stack = servers.enter_context(
                    Stack(Path(tempfile.mkdtemp(dir=folder)), "--no-agent")
                )
                facts = {
                    "brokers": stack.brokers,
                    "triton": stack.triton,
                    "folder": str(stack.log.parent),
                }
                addresses.write_text(json.dumps(facts))
            fcntl.flock(users, fcntl.LOCK_SH)
            facts = json.loads(addresses.read_text())
        try:
            yield SimpleNamespace(**facts, home=Path(facts["folder"], "home"))
        finally:
            if is_owner:
                with locked(folder / "start.lock"):
                    addresses.unlink()  # a worker that comes later starts its own
                fcntl.flock(users, fcntl.LOCK_EX)
