"""Events as rows of the store, and back."""

from __future__ import annotations

import json
from collections.abc import Iterable

from amph_tui.formats.collector import collector_off
from amph_tui.journal.database import Row
from amph_tui.journal.errors import StoreError
from amph_tui.journal.listing import SEQ_BITS
from amph_tui.protocol.events import Event, event_kinds

_IN_COLUMNS = {"type", "run", "seq", "time"}


def to_row(number: int, event: Event) -> Row:
    try:
        body = event.__pydantic_serializer__.to_json(event, exclude=_IN_COLUMNS, exclude_defaults=True).decode()
    except ValueError:  # a lone surrogate, or a value with no JSON form, must not keep a run from being recorded
        plain = event.model_dump(exclude=_IN_COLUMNS, exclude_defaults=True, warnings=False)
        body = json.dumps(plain, ensure_ascii=False, default=repr).encode(errors="replace").decode()
    return number << SEQ_BITS | event.seq, event.time, event.type, body


def from_rows(run: str, rows: Iterable[Row]) -> list[Event]:
    kinds, mask, name = event_kinds(), (1 << SEQ_BITS) - 1, json.dumps(run)
    events: list[Event] = []
    with collector_off():
        for key, time, kind, body in rows:
            try:
                rest = "}" if body == "{}" else "," + body[1:]
                line = f'{{"run":{name},"seq":{key & mask},"time":{time!r}{rest}'
                events.append(kinds[kind].__pydantic_validator__.validate_json(line))
            except KeyError:
                raise StoreError(
                    f"Run {run} has an event ({kind!r}) from a newer amph-tui. Upgrade to open it."
                ) from None
            except (ValueError, TypeError) as error:
                raise StoreError(f"Event {key & mask} of run {run} is damaged, so the run cannot be read.") from error
    return events
