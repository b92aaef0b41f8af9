"""The settings of every stage's loop."""

from madstream.messages.settings import LOOPBACK, Seconds, option
from madstream.stream.kafka.settings import BrokerSettings, GroupSettings


class LoopSettings(GroupSettings):
    batch_size: int = option(256, "most posts in a batch", ge=1)
    batch_wait_ms: float = option(5, "time that a busy agent lets a batch gather", gt=0)
    batches_in_flight: int = option(8, "batches being scored at once", ge=1)
    session_seconds: Seconds = option(
        15, "silence after which the group gives up an agent", ge=1, le=60
    )
    stuck_seconds: Seconds = option(300, "time without progress after which liveness fails")
    metrics_host: str = option(LOOPBACK, "address of the metrics and health checks", min_length=1)
    metrics_port: int = option(
        0, "their port; 0 takes a free one, named in the log", ge=0, le=65535
    )


class StageSettings(LoopSettings, BrokerSettings):
    pass
