"""Logs on standard error: JSON lines, or text on a terminal. They hold no post text."""

import logging
import sys

import structlog

AGENT_READY = "agent ready"
SERVING_METRICS = "serving metrics and health checks"

_REPEAT_SECONDS = 5


class _DropRepeats(logging.Filter):
    """While the broker is down, aiokafka logs the same few lines at every attempt."""

    def __init__(self) -> None:
        super().__init__()
        self._last_written: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if not record.name.startswith("aiokafka"):
            return True
        origin = (record.pathname, record.lineno)
        if record.created - self._last_written.get(origin, 0) < _REPEAT_SECONDS:
            return False
        self._last_written[origin] = record.created
        return True


def log_policy_warning(cause: str) -> None:
    structlog.get_logger().warning("policy not applied in full", cause=cause)


def configure_logs() -> None:
    stamps: list[structlog.typing.Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        # Plain tracebacks: the richer kinds print local variables, and those are posts.
        structlog.processors.format_exc_info,
    ]
    renderer: structlog.typing.Processor = (
        structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
        if sys.stderr.isatty()
        else structlog.processors.JSONRenderer()
    )
    structlog.configure(
        processors=[*stamps, renderer], logger_factory=structlog.WriteLoggerFactory(sys.stderr)
    )
    handler = logging.StreamHandler()
    handler.addFilter(_DropRepeats())
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processor=renderer, foreign_pre_chain=[structlog.stdlib.add_logger_name, *stamps]
        )
    )
    # Never lower: the Kafka clients log whole messages at debug level.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    # kafka-python's failures are logged where they are caught, with the cure.
    logging.getLogger("kafka").setLevel(logging.CRITICAL)
