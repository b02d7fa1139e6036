"""An agent's steps, shown in less and less detail as they age."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextvars import ContextVar
from typing import Any

from amph_tui.context import step_text
from amph_tui.context.data import Step
from amph_tui.context.exposure import LayeredExposure
from amph_tui.context.tiers import HistoryShape, Tiers
from amph_tui.formats.values import clip_middle

SUMMARY_BUDGET = 3000

compressor: ContextVar[Callable[[CognitiveHistory], Awaitable[bool]] | None] = ContextVar("compressor", default=None)
"""Supplied by the run in progress, so that its summaries are gated and recorded."""


def _setting(name: str) -> Any:
    def write(history: CognitiveHistory, value: Any) -> None:
        history._reshape(**{name: value})

    return property(lambda history: getattr(history._shape, name), write)


class CognitiveHistory(LayeredExposure[Step]):
    """`demote_batch` moves steps out of working memory that many at a time, so that in between the prompt only grows
    and a provider's prefix cache keeps hitting. The budgets are in characters: for each result, and for all the steps
    that the model has acquired."""

    working_memory_size: int = _setting("working_memory_size")
    short_term_size: int = _setting("short_term_size")
    compress_threshold: int = _setting("compress_threshold")
    compressed_summary: str = _setting("compressed_summary")
    compressed_count: int = _setting("compressed_count")

    def __init__(
        self,
        working_memory_size: int = 5,
        short_term_size: int = 20,
        compress_threshold: int = 10,
        *,
        demote_batch: int = 1,
        result_budget: int = 2000,
        disclosure_budget: int = 12000,
    ) -> None:
        self._shape = HistoryShape(
            working_memory_size=working_memory_size,
            short_term_size=short_term_size,
            compress_threshold=compress_threshold,
            demote_batch=demote_batch,
            result_budget=result_budget,
            disclosure_budget=disclosure_budget,
        )
        self._pages: dict[int, int] = {}
        self._lines: dict[int, tuple[str, Any, str]] = {}
        self._llm: Any = None

    def add(self, item: Step) -> int:
        if not isinstance(item, Step):
            raise TypeError(f"A history holds Step objects, not {type(item).__name__}. Write Step(content=...).")
        return super().add(item)

    def set_llm(self, llm: Any) -> None:
        """The model that `compress_if_needed` uses outside a run."""
        self._llm = llm

    def summary(self) -> list[str]:
        tiers = self._tiers
        lines = [f"[History Summary] {self.compressed_summary}"] if self.compressed_summary else []
        if pinned := self._pinned_text():
            lines += ["[Pinned]", *pinned]
        for heading, steps in (("Long-term Pending", tiers.pending), ("Short-term Memory", tiers.short_term)):
            if steps:
                lines += [f"[{heading} ({steps[0]}-{steps[-1]})]", *self._briefs(steps)]
        if tiers.working:
            lines += [f"[Working Memory ({tiers.working[0]}-{tiers.working[-1]})]", *self._working_text()]
        return lines

    def get_details(self, index: int) -> str | None:
        return step_text.detailed(index, self[index]) if 0 <= index < len(self) else None

    def reveal(self, index: int, page: int = 1) -> str | None:
        """Disclose a step. The prompt holds one page of it, and the oldest disclosures give way to keep the budget."""
        self._disclosed.pop(index, None)
        details = super().reveal(index)
        if details is not None:
            self._pages[index] = page
            while sum(len(self._page(shown)) for shown in self._disclosed) > self._shape.disclosure_budget:
                if len(self._disclosed) == 1:
                    break
                del self._disclosed[next(iter(self._disclosed))]
        return details

    def needs_compression(self) -> bool:
        pending = self._tiers.pending
        demoted_early = self._shape.short_term_floor > self.compressed_count
        return len(pending) >= self.compress_threshold or (bool(pending) and demoted_early)

    async def compress_if_needed(self) -> bool:
        """Fold the pending steps into the summary if there are enough of them, and say whether that happened."""
        if not self.needs_compression():
            return False
        if in_run := compressor.get():
            return await in_run(self)
        if self._llm is None:
            return False
        steps = self._compressible()
        return self._fold(steps.stop, (await self._llm.achat(self._compression_prompt(steps))).text)

    @property
    def _tiers(self) -> Tiers:
        return self._shape.tiers(len(self))

    @property
    def _pending_limit(self) -> int:
        """Bounds both prompts when compression keeps failing, or a long history is handed in."""
        return max(50, self.compress_threshold + self._shape.demote_batch)

    def _reshape(self, **changes: Any) -> None:
        self._shape = HistoryShape(**dict(self._shape) | changes)

    def _shown(self, steps: Iterable[int]) -> list[int]:
        return [index for index in steps if index not in self._shape.omitted]

    def _briefs(self, steps: range) -> list[str]:
        unlisted = steps[: -self._pending_limit] if steps == self._tiers.pending else steps[:0]
        lines = [f"[{unlisted[0]}-{unlisted[-1]}] not listed; acquire any of them to read it"] if unlisted else []
        return lines + [self._brief(index) for index in self._shown(steps[len(unlisted) :])]

    def _brief(self, index: int) -> str:
        """Kept, since each line goes into dozens of prompts. A new reasoning or result makes it afresh."""
        step, kept = self._items[index], self._lines.get(index)
        if kept is None or kept[0] is not step.content or kept[1] is not step.result:
            kept = self._lines[index] = (step.content, step.result, step_text.brief(index, step))
        return kept[2]

    def _pinned_text(self) -> list[str]:
        pinned = (index for index in self._shape.pinned if index < self._tiers.working.start)
        return [step_text.detailed(index, self[index]) for index in self._shown(pinned)]

    def _budget_of(self, index: int) -> int:
        return step_text.NO_LIMIT if index in self._shape.pinned else self._shape.result_budget

    def _working_text(self, tool_budgets: Mapping[str, int] | None = None) -> list[str]:
        return [
            step_text.detailed(i, self[i], self._budget_of(i), None if i in self._shape.pinned else tool_budgets)
            for i in self._shown(self._tiers.working)
        ]

    def _page_count(self, index: int) -> int:
        return -(-len(self.get_details(index) or " ") // self._page_size)

    @property
    def _page_size(self) -> int:
        return self._shape.disclosure_budget // 2

    def _page(self, index: int) -> str:
        text, size = self.get_details(index) or "", self._page_size
        if len(text) <= size:
            return text
        count = -(-len(text) // size)
        page = min(self._pages.get(index, 1), count)
        more = f"; acquire it with page {page + 1} for more" if page < count else ""
        return f"{text[(page - 1) * size : page * size]}\n[step {index}, page {page} of {count}{more}]"

    def _compressible(self) -> range:
        return self._tiers.pending[: self._pending_limit]

    def _compression_prompt(self, steps: range) -> str:
        told = "\n".join(step_text.detailed(index, self[index], 240) for index in self._shown(steps))
        return (
            "Update an agent's summary of its work with its newer steps. Keep the facts, figures, names, decisions "
            "and failures that it may need, with their step numbers. Reply with one paragraph of at most 200 words.\n\n"
            f"Summary so far:\n{self.compressed_summary or '(none)'}\n\nNewer steps:\n{told}"
        )

    @staticmethod
    def _bounded(summary: str) -> str:
        return summary if len(summary) <= SUMMARY_BUDGET else clip_middle(summary, SUMMARY_BUDGET - 100)

    def _fold(self, count: int, summary: str) -> bool:
        if summary := summary.strip():
            self._lines = {index: kept for index, kept in self._lines.items() if index >= count}
            self._reshape(compressed_count=count, compressed_summary=self._bounded(summary))
        return bool(summary)

    def _save(self) -> dict[str, Any]:
        pages = {str(index): self._pages.get(index, 1) for index in self._disclosed}
        return super()._save() | {"shape": self._shape.model_dump(mode="json"), "pages": pages}

    def _load(self, saved: dict[str, Any]) -> None:
        super()._load(saved)
        self._reshape(**saved.get("shape", {}))
        self._pages = {int(index): page for index, page in saved.get("pages", {}).items()}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_llm": None, "_lines": {}}
