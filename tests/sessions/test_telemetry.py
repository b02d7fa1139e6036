import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from amph_tui.config.options import RunOptions
from amph_tui.sessions import telemetry
from tests.cli.driver import APPEND, calls, finish
from tests.sessions.test_client import to_the_end

otlp = pytest.importorskip("opentelemetry.proto.collector.trace.v1.trace_service_pb2")


@pytest.fixture
def spans(project, monkeypatch):
    received = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            request = otlp.ExportTraceServiceRequest.FromString(self.rfile.read(int(self.headers["Content-Length"])))
            received.extend(s for each in request.resource_spans for scope in each.scope_spans for s in scope.spans)
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Collector) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        yield received
        server.shutdown()


@pytest.mark.parametrize("content", [False, True])
def test_spans_follow_the_conventions_and_hold_content_only_if_asked(project, client, spans, monkeypatch, content):
    monkeypatch.setenv(telemetry.CONTENT, str(content))
    project.agent(calls(APPEND), finish())
    to_the_end(client.start(RunOptions("agent.py")))
    assert [s.name for s in spans] == ["chat scripted", "execute_tool append", "chat scripted", "invoke_agent Clerk"]
    assert {span.parent_span_id for span in spans[:-1]} == {spans[-1].span_id}
    chat = {attribute.key: attribute.value for attribute in spans[0].attributes}
    assert chat["gen_ai.operation.name"].string_value == "chat"
    assert chat["gen_ai.usage.input_tokens"].int_value > 0
    assert ("Settle the account" in str(spans)) == ("added one" in str(spans)) == content


def test_it_is_off_unless_the_environment_asks(project, monkeypatch):
    assert telemetry.exporters() == []
    monkeypatch.setenv("OTEL_TRACES_EXPORTER", "nonsense")
    warnings = []
    assert telemetry.tracer_for((), warnings) is None
    assert "nonsense" in warnings[0]
    monkeypatch.setenv("OTEL_SDK_DISABLED", "true")
    assert telemetry.exporters() == []
