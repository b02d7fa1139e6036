"""Making the model's prompt from the program's request, which knows nothing of verdicts, edits or tiers."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from amph_tui.context.data import calls_of
from amph_tui.context.history import shape_of
from amph_tui.engine.styles.native.steps import MASKED, WHOLE, shortened_arguments
from amph_tui.formats.values import as_json, as_text
from amph_tui.gateway.context import ConversationContext
from amph_tui.gateway.requests import ProgramRequest
from amph_tui.gateway.steps import GivenReplies, GivenReply
from amph_tui.gateway.upstream import WireRequest
from amph_tui.gateway.wire.base import Part, partial_arguments
from amph_tui.models.base import NativeCall, estimate_tokens
from amph_tui.protocol.prompts import RESULT_ROLE, Section, call_section, tools_section
from amph_tui.runtime.exchanges import Prompt

HIDDEN = "[no longer shown]"


class Placed(NamedTuple):
    """A part of the prompt."""

    section: str
    part: Part
    reply: GivenReply | None = None
    """The step that it belongs to."""


@dataclass
class Rewrite:
    request: ProgramRequest
    context: ConversationContext
    replies: GivenReplies
    unseen: Sequence[GivenReply]
    """The steps after the request's last message, such as attempts at it that were rejected."""
    notes: Mapping[str, int]
    """Each with the step that it came before."""
    follows_tiers: bool = True

    def prompt(self, model: str, redact: Callable[[str], str], *, marks_cache: bool) -> Prompt:
        request, protocol, disabled = self.request, self.request.protocol, self.context.run.disabled_tools
        tools = [tool.definition for tool in request.tools if tool.definition.name not in disabled]
        sections = [tools_section(tools)] * bool(tools) + self.sections
        placed, body, prefix = self.placed, request.body, ""
        if len(tools) < len(request.tools):
            body = protocol.without_tools(body, disabled)
        if model != request.model:
            body = body | {"model": model}
        if protocol.BINDS_REASONING:
            start = model + (sections[0].text if tools else "")
            placed, prefix = self._without_stale_reasoning(start, redact, is_changed=body is not request.body)
        if marks_cache and b'"cache_control"' not in (request.raw or b""):
            placed = self._with_cache_marks(placed)
        if (parts := [each.part for each in placed]) != [*request.head, *request.parts]:
            body = protocol.join(body, parts)
        prompt = Prompt(sections, request.fingerprinted, style="native")
        raw = request.raw if body is request.body else None
        prompt.request = WireRequest([], purpose="think", body=body, raw=raw, prefix=prefix, tokens=prompt.tokens)
        if any(each.section in (MASKED, "long_term") for each in placed):
            whole = replace(self, follows_tiers=False).placed
            prompt.saved_tokens = max(0, sum(map(tokens_of, whole)) - sum(map(tokens_of, placed)))
        return prompt

    @property
    def sections(self) -> list[Section]:
        sections, tools = list[Section](), dict[str, str]()
        for name, part, _ in self.placed:
            tools |= {call.id: call.name for call in part.calls}
            if part.role == "result":
                sections.append(Section(name, RESULT_ROLE, f"{part.call} {tools.get(part.call, '')}\n{part.text}"))
            elif part.text or not part.calls:
                sections.append(Section(name, "user" if part.role == "other" else part.role, part.text))
            sections += [call_section(name, call) for call in part.calls]
        return sections

    @cached_property
    def placed(self) -> list[Placed]:
        request, context, protocol = self.request, self.context, self.request.protocol
        head, edited = request.head, context.edited_instructions
        if edited is not None:
            head = [protocol.system(edited, next(iter(head), None))] * bool(edited.strip())
        placed = [Placed("instructions", part) for part in head]
        waiting = [(index, "notes", f"A note from the operator: {text}") for text, index in self.notes.items()]
        if self.follows_tiers and (summary := shape_of(context.run.history).compressed_summary):
            waiting.insert(0, (0, "long_term", f"A summary of your earlier steps: {summary}"))
        for reply, parts in self._pieces():
            if reply and self._is_summarised(reply):  # left alone, the messages that it answered would look unanswered
                while placed and placed[-1].section == "message" and placed[-1].part.role == "user":
                    placed.pop()
            if reply and reply.conversation == context.number:
                placed += [Placed(name, protocol.user(text)) for index, name, text in waiting if index <= reply.index]
                waiting = [each for each in waiting if each[0] > reply.index]
            placed += self._step(reply, parts) if reply else map(self._own_message, parts)
        # A program may begin the model's reply for it, and that must stay last.
        at = len(placed) - (bool(placed) and placed[-1].part.role == "assistant" and not placed[-1].reply)
        return [*placed[:at], *(Placed(name, protocol.user(text)) for _, name, text in waiting), *placed[at:]]

    def masked_tokens(self, reply: GivenReply) -> int:
        return sum(tokens_of(each) for each in self._rendered(reply, [], is_masked=True))

    def _pieces(self) -> Iterator[tuple[GivenReply | None, list[Part]]]:
        """Each step with the program's copy of it, if it has one, and between them the program's own messages."""
        parts, position = self.request.parts, 0
        found = self.replies.find(parts, self.context.number)
        while position < len(parts):
            reply, stop = found.get(position), position + 1
            reply = reply if reply and reply.protocol is self.request.protocol and reply.original else None
            while reply and stop < len(parts) and parts[stop].role == "result":
                stop += 1
            yield from ((earlier, []) for earlier in (reply.unseen if reply else ()))
            yield reply, parts[position:stop]
            position = stop
        yield from ((reply, []) for reply in self.unseen)

    def _own_message(self, part: Part) -> Placed:
        context = self.context
        if part.role != "user" or part.text != context.own_goal or part is not self._first_message:
            return Placed("message" if part.role in ("user", "system") else WHOLE, part)
        goal = str(context.run.context.goal)
        return Placed("goal", part if goal == part.text else self.request.protocol.reworded(part, goal))

    @cached_property
    def _first_message(self) -> Part | None:
        return next((part for part in self.request.parts if part.role == "user"), None)

    def _ages(self, reply: GivenReply) -> bool:
        is_ours = reply.conversation == self.context.number
        return self.follows_tiers and is_ours and reply.index not in shape_of(reply.history).pinned

    def _is_summarised(self, reply: GivenReply) -> bool:
        return self._ages(reply) and reply.index < shape_of(reply.history).compressed_count

    def _step(self, reply: GivenReply, parts: list[Part]) -> list[Placed]:
        shape, index = shape_of(reply.history), reply.index
        if index in shape.omitted or self._is_summarised(reply):
            return []
        if parts and reply.calls and not parts[0].calls:  # the program writes calls and results in its own words
            return [Placed(WHOLE, part, reply) for part in parts]
        return self._rendered(
            reply, parts, is_masked=self._ages(reply) and index < shape.first_whole(len(reply.history))
        )

    def _rendered(self, reply: GivenReply, parts: list[Part], *, is_masked: bool) -> list[Placed]:
        """Whatever is unchanged stays as the program sent it."""
        assert reply.original is not None
        protocol, step, body = reply.protocol, reply.history[reply.index], reply.body
        if step.content != reply.original.content:
            body = protocol.with_text(body, step.content)
        if is_masked and reply.calls:
            body = protocol.with_calls(body, _shortened)
        results = {part.call: part for part in parts[1:]}
        outcomes = list(zip(calls_of(step), calls_of(reply.original), strict=True))
        has_copy = parts and body is reply.body and not reply.differs
        rendered = [parts[0] if has_copy else protocol.as_part(body)]
        for call, (now, before) in zip(reply.calls, outcomes, strict=False):
            sent = results.pop(call.id, None)
            if not sent or now != before or is_masked:
                text = as_text(now.tool_result) if now.success else now.error
                text = (HIDDEN if now.success else f"FAILED {HIDDEN}") if is_masked else text or "(empty)"
                sent = protocol.result(call, text, failed=not now.success)
            rendered.append(sent)
        rendered = protocol.paired(rendered)
        rendered += [*results.values(), *(protocol.user(f"({text})") for text in reply.remarks)]
        return [Placed(MASKED if is_masked else WHOLE, part, reply) for part in rendered]

    def _without_stale_reasoning(
        self, start: str, redact: Callable[[str], str], *, is_changed: bool
    ) -> tuple[list[Placed], str]:
        """Reasoning goes back only after the prompt that it was made for. Also returns the hash of this prompt."""
        own, placed = iter([*self.request.head, *self.request.parts]), []
        prefix = hashlib.blake2s(redact(start).encode(errors="backslashreplace"), digest_size=8)
        for each in self.placed:
            part, reply = each.part, each.reply
            is_changed |= part != next(own, None)
            is_ours = reply and part.role == "assistant" and (is_changed or not reply.is_as_the_program_asked)
            if is_stale := bool(is_ours and reply and reply.prefix != prefix.hexdigest()):
                each = each._replace(part=self.request.protocol.without_reasoning(part))
            said = "\0".join([part.role, str(is_stale), part.text, *(call.arguments for call in part.calls)])
            prefix.update(redact(said).encode(errors="backslashreplace"))
            placed.append(each)
        return placed, prefix.hexdigest()

    def _with_cache_marks(self, placed: list[Placed]) -> list[Placed]:
        """At the ends of the instructions, of the masked steps, of the last request and of this one."""
        backwards = range(len(placed) - 1, -1, -1)
        ends = [next((at for at in backwards if placed[at].section == name), None) for name in ("instructions", MASKED)]
        ends += [next((at - 1 for at in backwards if placed[at].part.role == "assistant"), None), len(placed) - 1]
        mark = self.request.protocol.with_cache_mark
        return [each._replace(part=mark(each.part)) if at in ends else each for at, each in enumerate(placed)]


def tokens_of(placed: Placed) -> int:
    return estimate_tokens(placed.part.text) + sum(estimate_tokens(call.arguments) for call in placed.part.calls)


def _shortened(call: NativeCall) -> NativeCall:
    arguments = partial_arguments(call.arguments)
    short = shortened_arguments(arguments)
    return call if short == arguments else call.model_copy(update={"arguments": as_json(short)})
