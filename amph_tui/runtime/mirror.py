"""Keeping the recorded state equal to a live context, by recording what differs."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from amph_tui.context.catalogs import CognitiveSkills, CognitiveTools
from amph_tui.context.context import HISTORY, CognitiveContext, disclosures, exposures, saved_fields
from amph_tui.context.data import ActionResult, ActionStepResult, Skill, Step
from amph_tui.context.exposure import Exposure, LayeredExposure
from amph_tui.context.history import CognitiveHistory
from amph_tui.formats.values import to_json_or_text
from amph_tui.protocol import events as ev
from amph_tui.protocol.commands import Change
from amph_tui.protocol.paths import ANSWER, INSTRUCTIONS, RUN_GOAL
from amph_tui.protocol.prompts import Section
from amph_tui.protocol.records import AppliedChange, Disclosure, Item, ResultData, StepData
from amph_tui.state.run_state import RunState


class EditError(ValueError):
    def __init__(self, field: str, reason: str) -> None:
        super().__init__(f"{field}: {reason}")
        self.field = field


@dataclass
class Edited:
    changes: list[AppliedChange]
    revert: Callable[[], None]


class HistoryNumbers:
    """Tells the histories of a run apart. The first is 0."""

    def __init__(self, state: RunState) -> None:
        self._state = state
        self._known: dict[int, tuple[CognitiveHistory, int]] = {}

    def bind(self, history: CognitiveHistory, number: int) -> None:
        self._known[id(history)] = (history, number)

    def of(self, history: CognitiveHistory) -> int:
        if id(history) not in self._known:
            taken = [*self._state.histories, *(number for _, number in self._known.values())]
            self.bind(history, max(taken) + 1 if self._known else 0)
        return self._known[id(history)][1]


class Subject(ABC):
    """A live context as the seam sees it. The engine says how it is edited and how it becomes a prompt."""

    def __init__(self, number: int, context: CognitiveContext, tape: str, histories: HistoryNumbers) -> None:
        self.number = number
        self.context = context
        self.tape = tape
        self.histories = histories
        self.switched_off: set[str] = set()
        self.touched_steps: set[int] = set()
        self._seen: dict[str, Any] = {}

    @property
    @abstractmethod
    def instructions(self) -> str: ...

    @property
    @abstractmethod
    def run_goal(self) -> str: ...

    @property
    @abstractmethod
    def phase(self) -> int | None: ...

    @property
    @abstractmethod
    def answer(self) -> Any: ...

    @abstractmethod
    def set_answer(self, answer: Any) -> None: ...

    @abstractmethod
    def edit(self, changes: list[Change]) -> Edited:
        """Make all the changes, or none and raise `EditError`."""

    @abstractmethod
    async def next_prompt(self) -> list[Section]: ...

    def differences(self, state: RunState) -> Iterator[ev.Event]:
        """The events that would make `state` show this context as it is now."""
        yield from self._field_differences(state)
        yield from self._exposure_differences(state)
        yield from self._history_differences(state)
        disclosed = [disclosure(self.context, field, index) for field, index in disclosures(self.context)]
        if disclosed != state.contexts[self.number].disclosed:
            yield ev.DisclosureChanged(context=self.number, disclosed=disclosed)

    def new_answer(self) -> ev.ContextChanged | None:
        """The final answer if it has changed, which needs recording where a tool has set it."""
        if self.answer is self._seen.get(ANSWER):
            return None
        self._seen[ANSWER] = self.answer
        return ev.ContextChanged(context=self.number, field=ANSWER, value=to_json_or_text(self.answer))

    def _field_differences(self, state: RunState) -> Iterator[ev.Event]:
        view = state.contexts[self.number]
        fields = {"observation": to_json_or_text(self.context.observation)} | saved_fields(self.context)
        fields |= {INSTRUCTIONS: self.instructions, RUN_GOAL: self.run_goal}
        recorded = view.fields | {INSTRUCTIONS: view.instructions, RUN_GOAL: view.run_goal}
        for name, value in fields.items():
            if name in self._seen and _same(self._seen[name], value):
                continue
            self._seen[name] = value
            if name not in recorded or not _same(recorded[name], value):
                start = _grown_from(view.fields.get(name), value)
                rest = value if start is None else value[start:]
                yield ev.ContextChanged(context=self.number, field=name, value=rest, start=start)

    def _exposure_differences(self, state: RunState) -> Iterator[ev.Event]:
        for name, exposure in exposures(self.context).items():
            if name == HISTORY or (key := self._key(exposure)) == self._seen.get(name):
                continue
            self._seen[name] = key
            recorded, items = state.contexts[self.number].exposures.get(name), self._items(exposure)
            if recorded != items:
                start = _grown_from(recorded, items) or 0
                is_layered = isinstance(exposure, LayeredExposure)
                yield ev.ExposureChanged(
                    context=self.number, field=name, layered=is_layered, start=start, items=items[start:]
                )

    def _key(self, exposure: Exposure[Any]) -> Any:
        """Cheap to make, and different whenever the exposure is."""
        if isinstance(exposure, CognitiveTools):
            return [(spec, spec.tool_name in self.switched_off) for spec in exposure]
        if isinstance(exposure, CognitiveSkills):
            return [(skill.name, skill.description, skill.content) for skill in exposure]
        return exposure.summary(), to_json_or_text(exposure.get_all())

    def _items(self, exposure: Exposure[Any]) -> list[Item]:
        if isinstance(exposure, CognitiveTools):
            return [
                Item(
                    name=spec.tool_name,
                    description=spec.tool_description,
                    content=json.dumps(spec.tool_parameters),
                    enabled=spec.tool_name not in self.switched_off,
                )
                for spec in exposure
            ]
        if isinstance(exposure, CognitiveSkills):
            return [
                Item(name=s.name, description=s.description, content=s.content, data=to_json_or_text(s.metadata))
                for s in exposure
            ]
        lines = exposure.summary()
        details = exposure.get_details if isinstance(exposure, LayeredExposure) else lambda index: ""
        return [
            Item(name=lines[i] if i < len(lines) else str(i), content=details(i) or "", data=to_json_or_text(item))
            for i, item in enumerate(exposure)
        ]

    def _history_differences(self, state: RunState) -> Iterator[ev.Event]:
        history = self.context.cognitive_history
        number = self.histories.of(history)
        view = state.histories.get(number)
        if view is None or state.contexts[self.number].history != number or vars(view.shape) != vars(history._shape):
            yield ev.HistoryReshaped(context=self.number, history=number, shape=history._shape)
        recorded = view.steps if view else []
        for index in sorted(self.touched_steps):
            if index < min(len(recorded), len(history)) and (data := step_data(history[index])) != recorded[index].data:
                yield ev.StepChanged(history=number, index=index, step=data)
        self.touched_steps.clear()
        for index in range(len(recorded), len(history)):
            yield ev.StepAdded(history=number, index=index, step=step_data(history[index]))

    def restore(self, event: ev.Event) -> None:
        """Make a recorded change that code made which a replay does not run, such as a tool."""
        context = self.context
        history = context.cognitive_history
        match event:
            case ev.ContextChanged() if event.field == ANSWER:
                self.set_answer(event.value)
            case ev.ContextChanged(field=name) if name in type(context).model_fields:
                now = saved_fields(context).get(name)
                value = event.value if event.start is None or now is None else now[: event.start] + event.value
                if not _same(now, value):
                    try:
                        setattr(context, name, typed_value(context, name, value))
                    except ValidationError:  # the code had put in what the field's type does not allow
                        setattr(context, name, value)
            case ev.ExposureChanged(field=name) if name in exposures(context) and name != "tools":
                exposure = exposures(context)[name]
                exposure._items[event.start :] = [
                    Skill(name=item.name, description=item.description, content=item.content, metadata=item.data or {})
                    if isinstance(exposure, CognitiveSkills)
                    else exposure._rebuild(item.data)
                    for item in event.items
                ]
            case ev.DisclosureChanged():
                context.reset_revealed()
                for item in event.disclosed:
                    disclose(context, item)
            case ev.StepAdded() if event.index == len(history):
                history.add(step_from(event.step))
            case ev.HistoryCompressed():
                history._fold(event.count, event.summary)
            case ev.StepsDemoted():
                history._reshape(working_floor=event.working_floor, short_term_floor=event.short_term_floor)
            case ev.HistoryReshaped():
                history._shape = event.shape


def typed_value(context: CognitiveContext, name: str, value: Any) -> Any:
    """`value` as the context's own types and validators would have it."""
    trial = context.model_copy()
    type(context).__pydantic_validator__.validate_assignment(trial, name, value, by_name=True)
    return getattr(trial, name)


def disclosure(context: CognitiveContext, field: str, index: int) -> Disclosure:
    if field == HISTORY:
        page = context.cognitive_history._pages.get(index, 1)
        return Disclosure(field=field, index=index, name=f"step {index}", page=page)
    return Disclosure(field=field, index=index, name=context.skills[index].name if field == "skills" else "")


def disclose(context: CognitiveContext, item: Disclosure) -> None:
    if item.field == HISTORY:
        context.cognitive_history.reveal(item.index, item.page)
    else:
        context.get_details(item.field, item.index)


def step_data(step: Step) -> StepData:
    data = StepData(content=step.content, metadata=to_json_or_text(step.metadata), status=to_json_or_text(step.status))
    if not isinstance(step.result, ActionResult):
        data.result = to_json_or_text(step.result)
        return data
    data.calls = [
        ResultData(
            call=call.tool_id or "",
            tool=call.tool_name,
            arguments=to_json_or_text(call.tool_arguments),
            success=call.success,
            result=to_json_or_text(call.tool_result),
            error=call.error,
        )
        for call in step.result.results
    ]
    return data


def step_from(data: StepData) -> Step:
    calls = [
        ActionStepResult(
            tool_id=call.call,
            tool_name=call.tool,
            tool_arguments=call.arguments,
            tool_result=call.result,
            success=call.success,
            error=call.error,
        )
        for call in data.calls or ()
    ]
    result = data.result if data.calls is None else ActionResult(results=calls)
    return Step(content=data.content, result=result, metadata=data.metadata, status=data.status)


def _same(one: Any, other: Any) -> bool:
    return type(one) is type(other) and one == other


def _grown_from(old: Any, new: Any) -> int | None:
    """Where `new` goes on from `old`, so that a growing list or text is not stored whole each time."""
    worth_it = isinstance(old, list) or (isinstance(old, str) and len(old) > 200)
    return len(old) if worth_it and old and type(new) is type(old) and new[: len(old)] == old else None
