import os
import shutil
import signal
import socket
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest

from madstream.models import MadstreamError
from madstream.ops.local import triton_server
from madstream.ops.local.demo import SAMPLES
from madstream.ops.local.kafka_jars import fetch_kafka, pinned_jars
from madstream.ops.local.processes import free_port
from madstream.ops.local.stack import with_free_web_port
from madstream.ops.rollouts.repository import seed_repository
from madstream.ops.settings import StackSettings
from tests.support.processes import (
    Background,
    Stack,
    error_line,
    is_running,
    json_lines,
    madstream,
    wait_for,
)
from tests.support.sites import call


def up(home, *arguments, **options):
    ports = ["--kafka-port", free_port(), "--triton-port", free_port()]
    return madstream("up", "--home", home, *ports, *arguments, **options)


@pytest.mark.slow
def test_the_demo_shows_spans_stops_cleanly_and_keeps_its_data(tmp_path):
    folder = tmp_path / "a földer; it's $odd"
    folder.mkdir()
    (tmp_path / "other-cluster.toml").write_text('kafka_protocol = "SSL"\ntriton_tls = true\n')
    environment = os.environ | {"MADSTREAM_CONFIG": str(tmp_path / "other-cluster.toml")}
    with Stack(folder, "--demo", web=True, env=environment) as stack:
        stack.wait_for_output("Ctrl-C")
        assert "🙂 you are an «idiot»" in stack.output
        assert SAMPLES[0] in stack.output
        assert f"  web=http://127.0.0.1:{stack.web_port}  " in stack.output
        wait_for(lambda: "an idiot" in call(stack.web_port, "/review/posts").body.decode())
        children = stack.process.children(recursive=True)
        listening = {
            c.laddr.ip for p in children for c in p.net_connections() if c.status == "LISTEN"
        }
        assert listening
        assert listening <= {"127.0.0.1", "::ffff:127.0.0.1"}
        stack.process.send_signal(signal.SIGINT)
        assert stack.process.wait(60) == 0
        assert not any(map(is_running, children))
    assert not any("idiot" in log.read_text() for log in (stack.home / "logs").iterdir())

    # A newer folder is not served until the configuration pins it.
    model = stack.home / "triton_repo" / "mad"
    shutil.copytree(model / "1", model / "2")
    with Stack(folder) as stack:
        brokers = ["--brokers", stack.brokers]
        assert madstream("send", "-", *brokers, input=b"after the restart\n").returncode == 0
        lines = json_lines(madstream("tail", *brokers, "--count", len(SAMPLES) + 1))
        assert sorted(line["text"] for line in lines) == sorted([*SAMPLES, "after the restart"])
        assert {line["model"]["version"] for line in lines} == {1}
        assert (model / "2").is_dir()

        children = stack.process.children(recursive=True)
        stack.process.kill()
        wait_for(lambda: not any(map(is_running, children)))


@pytest.mark.slow
def test_ctrl_c_during_the_start_leaves_no_process(tmp_path):
    stack = Stack(tmp_path)
    wait_for(
        lambda: "starting" in stack.output and len(stack.process.children(recursive=True)) > 2, 280
    )
    children = stack.process.children(recursive=True)
    stack.process.send_signal(signal.SIGINT)
    assert stack.process.wait(60) == 0
    assert not any(map(is_running, children))


@pytest.mark.slow
def test_a_service_that_dies_stops_the_rest_and_names_its_log(tmp_path):
    with Stack(tmp_path, "--no-agent", "--instances", 1) as stack:
        children = stack.process.children(recursive=True)
        next(child for child in children if child.name() == "java").kill()
        assert stack.process.wait(60) == 1
        assert stack.output.rstrip().endswith("kafka.log")
        psutil.wait_procs(children, 5)
        assert not any(map(is_running, children))


@pytest.mark.slow
def test_triton_starts_again_after_a_crash_and_exits_once_it_cannot(tmp_path):
    def regions():
        return {one.path for one in server.memory_maps() if one.path.startswith("/dev/shm/")}

    seed_repository(tmp_path / "repo")
    options = ["--triton-port", free_port(), "--repo", tmp_path / "repo", "--instances", 1]
    with Background(tmp_path / "triton.log", "triton", *options) as triton:
        (server,) = triton.wait_for_output("ready  triton=").process.children()
        assert (before := regions())
        server.kill()
        wait_for(lambda: triton.output.count("Started GRPCInferenceService") == 2)
        assert not any(map(os.path.exists, before))

        shutil.rmtree(tmp_path / "repo/mad/1")
        triton.wait_for_output("the live version, is gone")
        (server,) = triton.process.children()
        server.kill()
        assert triton.process.wait(60) == 1


@pytest.mark.parametrize("flag", ["--kafka-port", "--triton-port", "--web-port"])
def test_a_taken_port_gets_one_line_with_the_cure(tmp_path, flag):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert flag in error_line(up(tmp_path, flag, taken.getsockname()[1]))


def test_the_page_gives_way_on_a_taken_port_that_nobody_asked_for():
    said = []
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        by_default = StackSettings.model_construct(set(), web_port=port)
        assert with_free_web_port(by_default, said.append).web_port != port
    assert with_free_web_port(by_default, said.append).web_port == port
    assert len(said) == 1


def test_a_home_in_use_is_refused(stack):
    assert "--home" in error_line(up(stack.home))


def test_an_old_or_missing_java_gets_one_line_with_the_cure(tmp_path):
    environment = os.environ | {"PATH": str(tmp_path), "JAVA_HOME": ""}
    assert "Java 17" in error_line(up(tmp_path, env=environment))
    (tmp_path / "java").write_text("#!/bin/sh\necho 'openjdk version \"11.0.2\"' >&2\n")
    (tmp_path / "java").chmod(0o755)
    assert "Java 17" in error_line(up(tmp_path, env=environment))


def test_a_missing_libpython_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr("sysconfig.get_config_var", lambda _: str(tmp_path))
    monkeypatch.setattr("sys.base_prefix", str(tmp_path))
    with pytest.raises(MadstreamError, match="apt install libpython"):
        triton_server.find_triton()


def test_a_damaged_jar_is_fetched_again_and_a_wrong_one_is_refused(stack, tmp_path, capsys):
    cache = tmp_path / "cache"
    shutil.copytree(StackSettings().cache / "kafka", cache / "kafka")
    jar = pinned_jars()[0]
    cached = cache / "kafka" / jar.filename
    served = tmp_path.joinpath(
        "mirror", *jar.group.split("."), jar.artifact, jar.version, jar.filename
    )
    served.parent.mkdir(parents=True)
    good = cached.read_bytes()
    cached.write_bytes(good[:100])

    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "mirror")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as mirror:
        threading.Thread(target=mirror.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{mirror.server_port}"
        with pytest.raises(MadstreamError, match="cannot download"):
            fetch_kafka(cache, url)
        served.write_bytes(good + b"tampered")
        with pytest.raises(MadstreamError, match="checksum"):
            fetch_kafka(cache, url)
        served.write_bytes(good)
        assert cached in fetch_kafka(cache, url)
        mirror.shutdown()
    assert cached.read_bytes() == good
    assert "fetching Kafka" in capsys.readouterr().err
    assert cached in fetch_kafka(cache, url)  # the mirror is gone, and is not needed


def test_a_free_port_is_given_out_once_and_can_be_listened_on():
    ports = [free_port() for _ in range(500)]
    assert len(set(ports)) == len(ports)
    socket.create_server(("127.0.0.1", ports[0])).close()
