"""OpenTelemetry, set up by the standard `OTEL_*` variables and off without them."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from amph_tui.protocol.events import Event
    from amph_tui.sessions.spans import Tracer

CONTENT = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"


def exporters() -> list[str]:
    """The names of the exporters that the environment asks for."""
    if _variable("OTEL_SDK_DISABLED") == "true":
        return []
    has_address = _variable("OTEL_EXPORTER_OTLP_ENDPOINT") or _variable("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
    names = _variable("OTEL_TRACES_EXPORTER") or ("otlp" if has_address else "none")
    return [name for name in map(str.strip, names.split(",")) if name not in ("", "none")]


def tracer_for(past: Sequence[Event], warnings: list[str]) -> Tracer | None:
    if not (names := exporters()):
        return None
    try:
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor

        from amph_tui.sessions.spans import Tracer

        is_named = _variable("OTEL_SERVICE_NAME") or "service.name=" in _variable("OTEL_RESOURCE_ATTRIBUTES")
        resource = Resource.create({} if is_named else {"service.name": "amph-tui"})
        provider = TracerProvider(resource=resource, shutdown_on_exit=False)
        for name in names:
            provider.add_span_processor(BatchSpanProcessor(_exporter(name)))
    except ImportError as error:
        warnings.append(f"No traces are sent: {error.name} is not installed. Install amph-tui with its `otel` extra.")
        return None
    except Exception as error:
        warnings.append(f"No traces are sent: {error}")
        return None
    return Tracer(provider, past, content=_variable(CONTENT) in ("true", "span_only", "span_and_event"))


def _exporter(name: str) -> Any:
    from importlib.metadata import entry_points

    if name == "otlp":
        protocol = _variable("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL") or _variable("OTEL_EXPORTER_OTLP_PROTOCOL")
        name = "otlp_proto_grpc" if protocol == "grpc" else "otlp_proto_http"
    for entry in entry_points(group="opentelemetry_traces_exporter", name=name):
        return entry.load()()
    raise LookupError(f"the OpenTelemetry exporter {name} is not installed.")


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip().lower()
