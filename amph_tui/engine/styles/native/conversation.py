"""The conversation: the steps, and before each one what the model was told that was new.

Each request goes through what was said before, leaves out what the model must no longer see, and ends with whatever
is true now and is not yet there. So the prompt is the last one with more at its end, unless something had to go.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from amph_tui.context import step_text
from amph_tui.context.context import HISTORY
from amph_tui.context.data import calls_of
from amph_tui.engine.prompting.inputs import DisclosedItem, PromptInputs
from amph_tui.engine.prompting.transcript import Entry, Key, Round, Statement, outlasts_its_step
from amph_tui.engine.styles import sections as parts
from amph_tui.engine.styles.native.steps import StepRenderer, first_shown
from amph_tui.engine.styles.native.tools import tools_of
from amph_tui.protocol.prompts import Section, is_long_value

GOAL: Key = ("goal", None)
_OBSERVATION: Key = ("observation", None)
_REHEARSAL: Key = ("policies", None)
_REPLACED_WITHIN = 3
"""A long value that changes again within so many steps is taken out. Any later, the rewrite would cost more."""


def disclosure_statement(item: DisclosedItem, scope: object) -> Statement:
    return Statement(("disclosures", (item.field, item.number)), item.text, scope)


class Conversation:
    def __init__(self, inputs: PromptInputs) -> None:
        self._inputs, self._memory, self._steps = inputs, inputs.memory, StepRenderer(inputs)
        self._now = _true_now(inputs)
        self._said: dict[Key, str] = {}
        self._first = first_shown(inputs.memory)
        self._before = {
            index: self._still_shown(
                [self._or_its_trace(e, index) for e in entries], is_old=not self._has_results(index)
            )
            for index, entries in sorted(inputs.transcript.before.items())
            if index < len(inputs.memory.steps)
        }
        rounds = self._still_shown(inputs.rounds.sent, is_old=False)
        self.appended: list[Entry] = [*self._news(), *rounds]
        """What comes after the last step."""

    def sections(self) -> list[Section]:
        count, recaps = len(self._memory.steps), self._recaps()

        def said_before(index: int) -> list[Section]:
            return recaps.get(index, []) + _sections_of(self._before.get(index, ()))

        sections = [each for at in sorted({*self._before, *recaps}) if at < self._first for each in said_before(at)]
        sections += self._long_term()
        for index in range(self._first, count):
            if said := said_before(index):
                _extend(sections, said)
            if index not in self._memory.shape.omitted:
                _extend(sections, self._steps.sections(index))
        _extend(sections, recaps.get(count, []) + _sections_of(self.appended))
        return sections

    def _recaps(self) -> dict[int, list[Section]]:
        """The earlier goals and answers that the steps no longer show, by the step that each comes before."""
        recaps: dict[int, list[Section]] = {}
        steps, shortened = self._memory.steps, parts.earlier_goals(self._inputs)
        for whole, short in zip(self._inputs.earlier_goals[-len(shortened) :], shortened, strict=True):
            start, stop = min(whole.steps.start, len(steps)), min(whole.steps.stop, len(steps))
            said = (entry for at in whole.steps for entry in self._before.get(at, ()))
            if not any(isinstance(entry, Statement) and entry.text == whole.text for entry in said):
                recaps.setdefault(start, []).append(Section("conversation", "user", short.text))
            if whole.answer and not (stop and self._has_results(stop - 1) and steps[stop - 1].content == whole.answer):
                answer = f"Your answer to that goal was: {short.answer}"
                recaps.setdefault(stop, []).append(Section("conversation", "user", answer))
        return recaps

    def _has_results(self, index: int) -> bool:
        return index >= self._steps.first_whole and index not in self._memory.shape.omitted

    def _or_its_trace(self, entry: Entry, index: int) -> Entry:
        if isinstance(entry, Round) or not is_long_value(entry.key[0], entry.text):
            return entry
        before, count, soon = self._inputs.transcript.before, len(self._memory.steps), index + _REPLACED_WITHIN
        later = (
            each for at in range(index + 1, soon + 1) for each in before.get(at, ()) if isinstance(each, Statement)
        )
        is_replaced = any(each.key == entry.key and each.text != entry.text for each in later)
        if is_replaced or (count <= soon and self._now.get(entry.key) != entry.text):
            return entry._replace(text=f"(An earlier value of {entry.key[1] or 'the observation'} was here.)")
        return entry

    def _still_shown(self, entries: Sequence[Entry], *, is_old: bool) -> list[Entry]:
        shown: list[Entry] = []
        for entry in entries:
            is_recapped = isinstance(entry, Statement) and entry.key == GOAL and entry.text != self._now[GOAL]
            if (is_old and (is_recapped or not outlasts_its_step(entry))) or not self._holds(entry):
                continue
            if isinstance(entry, Round):
                self._said |= {item.key: item.text for item in entry.disclosed}
                recalled = (("disclosures", (HISTORY, index)) for index, _ in entry.recalled)
                self._said |= {key: self._now.get(key, "") for key in recalled}
            elif self._said.get(entry.key) == entry.text:  # units that think at the same time both say it
                continue
            else:
                self._said[entry.key] = entry.text
            shown.append(entry)
        return shown

    def _holds(self, entry: Entry) -> bool:
        """An old value of a field may stay, since the new one follows it. A replaced goal or a hidden item may not."""
        inputs = self._inputs
        if isinstance(entry, Round):
            acquired = (inputs.acquired_steps | inputs.crowded_out_steps).difference(self._memory.shape.omitted)
            return (
                entry.scope is inputs.scope
                and all(map(self._holds, entry.disclosed))
                and all(index in acquired and self._memory.steps[index] is step for index, step in entry.recalled)
            )
        is_current = self._now.get(entry.key) == entry.text
        if entry.key[0] == "notes":
            return is_current
        may_stay = entry.key[0] != "disclosures"
        if entry.key == GOAL:
            may_stay = any(entry.text == goal.text for goal in inputs.earlier_goals)
        return entry.scope is inputs.scope and (is_current or may_stay)

    def _news(self) -> list[Entry]:
        inputs, said = self._inputs, self._said
        gone = {key: text for key in said if key not in self._now and (text := _withdrawal(key))}
        news: list[Entry] = [
            Statement(key, text, inputs.scope) for key, text in (gone | self._now).items() if said.get(key) != text
        ]
        count = len(self._memory.steps)
        if said.get(GOAL) == self._now[GOAL] and count and not calls_of(self._memory.steps[count - 1]):
            news.append(
                Round([Section("goal", "user", f"Go on, by your instructions. {self._now[GOAL]}")], inputs.scope)
            )
        return news

    def _long_term(self) -> list[Section]:
        memory, summary = self._memory, self._memory.shape.compressed_summary
        lines = [f"Summary of earlier steps:\n{summary}"] if summary else []
        if unlisted := range(memory.tiers.long_term.stop, self._first):
            lines.append(f"Steps {unlisted[0]} to {unlisted[-1]} are not shown; acquire any of them to read it.")
        if pinned := memory.shown(index for index in memory.shape.pinned if index < self._first):
            lines += ["Pinned steps:", *(step_text.detailed(index, memory.steps[index]) for index in pinned)]
        return [Section("long_term", "user", "\n".join(lines))] if lines else []


def _true_now(inputs: PromptInputs) -> dict[Key, str]:
    text = inputs.text
    now: dict[Key, str] = {}
    if "rehearsal" in inputs.rounds.enabled_policies:
        rehearse = tools_of(inputs).built_in["rehearsal"]
        now[_REHEARSAL] = f"Rehearsal is on: just before a call that changes something, and only then, call {rehearse}."
    now[GOAL] = text.goal if text.goal.strip() else "Follow your instructions."
    now |= {disclosure_statement(item, None).key: item.text for item in text.disclosed}
    now |= {("fields", name): value for name, value in text.fields.items()}
    if text.observation:
        now[_OBSERVATION] = f"Observation:\n{text.observation}"
    return now | {("notes", note): f"A note from the operator, which you must follow:\n{note}" for note in inputs.notes}


def _withdrawal(key: Key) -> str | None:
    if key[0] == "fields":
        return f"{key[1]} is now empty."
    return {_OBSERVATION: "There is no observation now.", _REHEARSAL: "Do not rehearse any more."}.get(key)


def _sections_of(entries: Iterable[Entry]) -> list[Section]:
    sections: list[Section] = []
    for entry in entries:
        sections += entry.sections if isinstance(entry, Round) else [Section(entry.key[0], "user", entry.text)]
    return sections


def _extend(sections: list[Section], more: list[Section]) -> None:
    """A reply must follow a user's message or a result."""
    follows = sections[-1].role if sections else None
    if follows in (None, "assistant") and (not more or more[0].role != "user"):
        sections.append(Section("goal", "user", "Go on." if sections else "These steps were taken earlier."))
    sections += more
