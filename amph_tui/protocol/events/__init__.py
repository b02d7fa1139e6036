"""Everything that a run reports. Stored events leave out their defaults, so a default must never change."""

import functools
import operator
from typing import Annotated, Any

from pydantic import Field, TypeAdapter

from amph_tui.protocol.events.base import Event, TransientEvent
from amph_tui.protocol.events.calls import (
    ApprovalRequested,
    ApprovalResolved,
    ArgumentsConverted,
    CallsProposed,
    EarlierCall,
    FilesChanged,
    HookReported,
    HumanAnswered,
    HumanAsked,
    OutcomeUnknown,
    ToolFinished,
    ToolStarted,
    ToolStreamed,
)
from amph_tui.protocol.events.contexts import (
    CompressionStarted,
    ContextChanged,
    DisclosureChanged,
    ExposureChanged,
    HistoryCompressed,
    HistoryReshaped,
    StepAdded,
    StepChanged,
    StepsDemoted,
)
from amph_tui.protocol.events.control import (
    Accepted,
    CommandRefused,
    ContextEdited,
    ControlsChanged,
    EditPreviewed,
    InputSent,
    Paused,
    Resumed,
    RulesChanged,
)
from amph_tui.protocol.events.images import ImageStored
from amph_tui.protocol.events.lifetime import (
    AttemptsGranted,
    Cancelled,
    ChangesAccepted,
    ContextClosed,
    ContextOpened,
    ContextReopened,
    CycleStarted,
    FellBack,
    FollowedUp,
    FollowUpAwaited,
    InputsChanged,
    Observed,
    OutOfAttempts,
    PhaseEntered,
    PhaseExited,
    RunFinished,
    RunForked,
    RunResumed,
    RunStarted,
    SurroundingsRead,
    ToolsJoined,
    UnitFinished,
    UnitStarted,
    Warned,
)
from amph_tui.protocol.events.scores import Scored
from amph_tui.protocol.events.thinking import (
    CallRepeated,
    Decided,
    DecisionDropped,
    ModelFailed,
    ModelReplied,
    ModelRequested,
    ModelRetrying,
    ModelStreamed,
    PolicyFired,
    Progressed,
    ReplyRefused,
)

__all__ = [
    "Accepted",
    "ApprovalRequested",
    "ApprovalResolved",
    "ArgumentsConverted",
    "AttemptsGranted",
    "CallRepeated",
    "CallsProposed",
    "Cancelled",
    "ChangesAccepted",
    "CommandRefused",
    "CompressionStarted",
    "ContextChanged",
    "ContextClosed",
    "ContextEdited",
    "ContextOpened",
    "ContextReopened",
    "ControlsChanged",
    "CycleStarted",
    "Decided",
    "DecisionDropped",
    "DisclosureChanged",
    "EarlierCall",
    "EditPreviewed",
    "Event",
    "ExposureChanged",
    "FellBack",
    "FilesChanged",
    "FollowUpAwaited",
    "FollowedUp",
    "HistoryCompressed",
    "HistoryReshaped",
    "HookReported",
    "HumanAnswered",
    "HumanAsked",
    "ImageStored",
    "InputSent",
    "InputsChanged",
    "ModelFailed",
    "ModelReplied",
    "ModelRequested",
    "ModelRetrying",
    "ModelStreamed",
    "Observed",
    "OutOfAttempts",
    "OutcomeUnknown",
    "Paused",
    "PhaseEntered",
    "PhaseExited",
    "PolicyFired",
    "Progressed",
    "ReplyRefused",
    "Resumed",
    "RulesChanged",
    "RunFinished",
    "RunForked",
    "RunResumed",
    "RunStarted",
    "Scored",
    "StepAdded",
    "StepChanged",
    "StepsDemoted",
    "SurroundingsRead",
    "ToolFinished",
    "ToolStarted",
    "ToolStreamed",
    "ToolsJoined",
    "TransientEvent",
    "UnitFinished",
    "UnitStarted",
    "Warned",
    "dump_event",
    "event_kinds",
    "is_unwinding",
    "parse_event",
]


def is_unwinding(event: Event) -> bool:
    """Whether this records an error as it propagates. If that error fails the run, a resume retries that part."""
    if isinstance(event, PhaseExited | UnitFinished | ContextClosed):
        return event.error
    if isinstance(event, Cancelled):
        return event.call is None
    return isinstance(event, ModelFailed | ReplyRefused) or (isinstance(event, Observed) and event.raised is not None)


@functools.cache
def event_kinds() -> dict[str, type[Event]]:
    """Every class of event, by its `type`."""
    kinds = [kind for kind in Event.__subclasses__() + TransientEvent.__subclasses__() if kind is not TransientEvent]
    return {kind.model_fields["type"].default: kind for kind in kinds}


@functools.cache
def _adapter() -> TypeAdapter[Event]:
    union: Any = Annotated[functools.reduce(operator.or_, event_kinds().values()), Field(discriminator="type")]
    return TypeAdapter(union)


def parse_event(line: str | bytes) -> Event:
    return _adapter().validate_json(line)


def dump_event(event: Event) -> str:
    """One line of JSON, with every field of the event's type."""
    unset = {name for name in ("place", "id", "who", "redacted") if getattr(event, name) is None}
    return event.model_dump_json(exclude=unset)
