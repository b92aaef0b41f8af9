"""Send sample posts through a running stack."""

import json
import uuid
from collections.abc import Iterator, Sequence

from madstream.messages.errors import MadstreamError
from madstream.messages.event import Event
from madstream.messages.inputs.topic_format import TopicFormat
from madstream.messages.outputs import LabeledPost
from madstream.ops.local.processes import Watched
from madstream.ops.settings import StackSettings
from madstream.stream.kafka.clients import follow, send_events

SAMPLES = [
    "Lovely morning for a walk by the river.",
    "🙂 you are an idiot",
    "I disagree with this article, and the figures in it are out of date.",
    "What a load of crap. The referee is a useless moron.",
    "Does anyone know a good recipe for lentil soup?",
    "Thanks for the long write-up. Sadly the author is a pathetic loser who cannot count.",
    "Der Zug nach Hamburg hat heute leider zwanzig Minuten Verspätung.",
    "Ferme ta gueule, espèce de connard",
    "Double your Bitcoin in 24 hours! Send it to this wallet now to claim your bonus.",
]


def run_demo(settings: StackSettings, services: Sequence[Watched]) -> Iterator[LabeledPost]:
    """Put the samples on the input topic, and yield their verdicts from the labeled topic."""
    if not TopicFormat(settings).is_plain:
        raise MadstreamError("--demo sends plain posts: drop it, or --preset and any second path")
    run = uuid.uuid4().hex[:4]
    posts = [Event(f"demo-{run}-{number}", text) for number, text in enumerate(SAMPLES, 1)]
    with follow(settings.agent, settings.labeled_topic, last=0) as consumer:
        for _, failure in send_events([posts], settings.agent, settings):
            if failure:
                raise MadstreamError(f"Kafka refused a sample post: {failure}")
        arrived: dict[bytes, bytes] = {}
        for key in (post.id.encode() for post in posts):
            while key not in arrived:
                for service in services:
                    service.check_alive()
                for records in consumer.poll(timeout_ms=500).values():
                    arrived |= {r.key: r.value for r in records if run.encode() in (r.key or b"")}
            yield LabeledPost.model_validate(json.loads(arrived[key]))
