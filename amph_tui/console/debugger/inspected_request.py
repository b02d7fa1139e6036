"""All that is known of one request to the model, past or next."""

from __future__ import annotations

import json
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from textual.content import Content

from amph_tui.console.debugger.caching import shared_start
from amph_tui.console.debugger.prompt_text import by_name, diff_blocks, label_of
from amph_tui.console.text import safe_line
from amph_tui.console.widgets.text_view import Block, heading
from amph_tui.formats.display import POLICY_NAMES, duration
from amph_tui.protocol import events as ev
from amph_tui.protocol.prompts import SCHEMA_ROLE, TOOLS_ROLE, Section, to_messages
from amph_tui.state.run_state import RunState
from amph_tui.state.views import RequestView

_PURPOSES = {"think": "", "compress": "compression", "direct": "asked by the agent's code"}


@dataclass
class InspectedRequest:
    state: RunState
    sections: list[Section]
    request: RequestView | None = None
    """None for the request that is still to come."""

    @classmethod
    def past(cls, state: RunState, number: int) -> InspectedRequest:
        return cls(state, state.prompt(number), state.requests[number])

    @property
    def tokens(self) -> int:
        return sum(section.tokens for section in self.sections)

    @property
    def parts(self) -> dict[tuple[str, int], list[Section]]:
        return by_name(self.sections)

    @property
    def previous(self) -> RequestView | None:
        """The same agent's previous request with the same purpose, so that like is compared with like."""
        return next(self._alike(range(self._number - 1, 0, -1)), None)

    @property
    def rounds(self) -> list[RequestView]:
        """Every request in the same cycle with the same purpose."""
        cycle, number = self.request.cycle if self.request else self.state.context.cycle, self._number
        before = takewhile(lambda request: request.cycle == cycle, self._alike(range(number - 1, 0, -1)))
        after = takewhile(
            lambda request: request.cycle == cycle, self._alike(range(number, len(self.state.requests) + 1))
        )
        return [*reversed(list(before)), *after]

    @property
    def _number(self) -> int:
        return self.request.asked.request if self.request else len(self.state.requests) + 1

    def _alike(self, numbers: range) -> Iterator[RequestView]:
        context = self.request.context if self.request else self.state.focus
        purpose = self.request.asked.purpose if self.request else "think"
        requests = (self.state.requests[number] for number in numbers)
        return (request for request in requests if request.context == context and request.asked.purpose == purpose)

    def facts(self) -> Content:
        """Three lines: which call this is; its time, tokens and cost; and how the provider's cache served it."""
        known = self.request or self.previous
        window = known.asked.window if known and (self.request or known.asked.model == self.state.model) else None
        size = f"prompt ~{self.tokens:,}" + (f" of {window:,}" if window else " tokens")
        if self.request is None:
            first, second = [self.state.model or "no model"], "Not sent yet: the context as it stands."
            if self.state.context.stage != "think":
                second = "Not sent yet. Results and observations may still add to it."
            if not self.state.context.instructions and self.state.last_think is None:
                second = "No unit has begun to think, so its instructions are still to come."
        else:
            asked, reply = self.request.asked, self.request.reply
            first = [asked.model, f"cycle {self.request.cycle:,}", _PURPOSES[asked.purpose]]
            second = f"{duration(reply.seconds)} · {_usage(reply)}" if reply else _outcome(self.request)
        parts = [safe_line(first[0], "$secondary"), *(Content(part) for part in (*first[1:], size) if part)]
        lines = [Content.styled(" · ", "$muted").join(parts), safe_line(second, "$muted"), self._cache_line()]
        return Content("\n").join(lines)

    def _cache_line(self) -> Content:
        parts, previous = [], self.previous
        if (reply := self.request and self.request.reply) and not reply.usage.tokens_estimated:
            written = f", {reply.usage.cache_write_tokens:,} written" if reply.usage.cache_write_tokens else ""
            parts.append(Content.styled(f"{reply.usage.cached_tokens:,} cached{written}", "$muted"))
        if previous and previous.asked.model != (self.request.asked.model if self.request else self.state.model):
            parts.append(Content.styled("cache broken by the change of model", "$warning"))
        elif previous:
            tokens, section = shared_start(self._previous_sections(previous), self.sections)
            where = f"after ~{tokens:,} tokens" if tokens else "from the start"
            broken = f"cache broken by {label_of(section or '')}, {where}"
            extends = f"only adds to call {previous.asked.request:,}"
            parts.append(safe_line(broken, "$warning") if section else Content.styled(extends, "$muted"))
        return Content.styled(" · ", "$muted").join(parts)

    def _previous_sections(self, previous: RequestView) -> list[Section]:
        """A preview has no reply schema, and that must not show as a change."""
        return [part for part in self.state.prompt(previous.asked.request) if self.request or part.role != SCHEMA_ROLE]

    def changes(self) -> list[Block]:
        if (previous := self.previous) is None:
            return [Block("There is no earlier request of this kind to compare it with.", "$muted")]
        differences = diff_blocks(self._previous_sections(previous), self.sections, 2)
        return differences or [Block(f"The same as call {previous.asked.request:,}.", "$muted")]

    def as_sent(self) -> str:
        body: dict[str, object] = {
            "messages": [message.model_dump(exclude={"opaque"}) for message in to_messages(self.sections)]
        }
        for section in self.sections:
            if section.role == SCHEMA_ROLE:
                body["reply_schema"] = _parsed(section.text)
            elif section.role == TOOLS_ROLE:
                body["tools"] = [_parsed(line) for line in section.text.split("\n")]
        return json.dumps(body, indent=2, ensure_ascii=False)

    def reply(self) -> list[Block]:
        if self.request is None or (reply := self.request.reply) is None:
            return [Block(_outcome(self.request) if self.request else "This call has not been made yet.", "$muted")]
        blocks = [Block(reply.text)] if reply.text or not reply.calls else []
        for call in reply.calls:
            blocks += [heading(f"Native call: {call.name}"), Block(call.arguments)]
        if reply.reasoning:
            blocks += [heading("Reasoning, sent apart from the reply"), Block(reply.reasoning)]
        return blocks + [heading("Cut off"), Block("The reply met its limit of tokens.", "$warning")] * reply.cut_off

    def policy_rounds(self) -> list[Block]:
        blocks = []
        for nth, request in enumerate(self.rounds, 1):
            title = f"Round {nth} · call {request.asked.request:,}" + " (this one)" * (request is self.request)
            blocks += [heading(title), Block(_outcome(request))]
            if reply := request.reply:
                blocks.append(Block(f"{duration(reply.seconds)} · {_usage(reply)}", "$muted"))
        return blocks or [Block("The model has not been asked in this cycle.", "$muted")]


def request_behind(state: RunState, seq: int) -> int | None:
    """The number of the last think request that the agent in view made before the event `seq`."""
    numbers = range(1, len(state.requests) + 1)
    made = bisect_left(numbers, seq, key=lambda number: state.requests[number].asked.seq)
    its_own = (state.requests[n].asked for n in reversed(numbers[:made]) if state.requests[n].context == state.focus)
    return next((asked.request for asked in its_own if asked.purpose == "think"), None)


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError:
        return text


def _usage(reply: ev.ModelReplied) -> str:
    usage = reply.usage
    mark, source = ("~", "estimated") if usage.tokens_estimated else ("", "reported")
    cost = "cost unknown" if usage.cost is None else f"${usage.cost:.{4 if usage.cost else 2}f}"
    cost = f"~{cost} (estimated)" if usage.cost_estimated and usage.cost is not None else cost
    source += f"; {usage.reasoning_tokens:,} reasoning" if usage.reasoning_tokens else ""
    return f"{mark}{usage.input_tokens:,} in, {mark}{usage.output_tokens:,} out ({source}) · {cost}"


def _outcome(request: RequestView) -> str:
    match request.outcome:
        case ev.PolicyFired(policy=policy, text=text, acquired=acquired):
            names = ", ".join(item.name or f"{item.field} {item.index}" for item in acquired)
            return f"{POLICY_NAMES[policy].capitalize()} fired: {' '.join(filter(None, (names, text)))}"
        case ev.ReplyRefused(fault=fault):
            return f"The reply could not be used: {fault}"
        case ev.DecisionDropped(reason=reason):
            return f"The decision was dropped. {reason}"
    if request.reply:
        done = {"think": "The model decided.", "compress": "The model summed up older steps."}
        return done.get(request.asked.purpose, "The model answered the agent's own code.")
    return f"No reply: {request.failure.error}" if request.failure else "No reply yet."
