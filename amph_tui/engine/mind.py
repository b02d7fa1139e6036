"""A context while an agent works on it."""

from __future__ import annotations

import functools
import warnings
from typing import TYPE_CHECKING, Any

from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import PydanticOmit

from amph_tui.context.context import CognitiveContext, plain_fields
from amph_tui.engine.builtin_tools import built_in_tools
from amph_tui.engine.edits import apply_changes
from amph_tui.engine.phases import Phase
from amph_tui.engine.prompt import build_prompt
from amph_tui.engine.turn import Pursuit, Turn, Unit
from amph_tui.engine.worker import CognitiveWorker
from amph_tui.formats.values import to_json_or_text
from amph_tui.models.base import Model
from amph_tui.protocol.commands import Change
from amph_tui.protocol.prompts import Section
from amph_tui.runtime.mirror import Edited, Subject
from amph_tui.runtime.seam import Seam
from amph_tui.tools.spec import ToolSpec

if TYPE_CHECKING:
    from amph_tui.engine.agent import AmphibiousAutoma
    from amph_tui.engine.units import ThinkUnit


class Mind(Subject):
    def __init__(
        self,
        seam: Seam,
        agent: AmphibiousAutoma[Any],
        context: CognitiveContext,
        number: int = 0,
        tape: str = "",
        parent: Mind | None = None,
    ) -> None:
        super().__init__(number, context, tape, seam.histories)
        self.seam = seam
        self.agent = agent
        self.parent = parent
        self.phases: list[Phase] = []
        self.turn: Turn | None = None
        """The latest, which is the one that previews and edits are about."""
        self.pursuit: Pursuit | None = None
        self.last_unit: ThinkUnit | None = None
        self.rewritten_instructions: dict[str, str] = {}
        self.ran_out: str | None = None
        """Why the last unit ended, if it was for want of attempts."""
        self.compress_after = 0
        self.compressing = False
        self.observed = False
        self.tokens_before = seam.models.tokens
        self._built_in = built_in_tools(self)

    @property
    def model(self) -> Model | None:
        return self.seam.models.chosen or self.agent.llm or (self.parent.model if self.parent else None)

    @property
    def instructions(self) -> str:
        return self.turn.unit.instructions if self.turn else ""

    @property
    def run_goal(self) -> str:
        return str(next((phase.saved["goal"] for phase in self.phases if "goal" in phase.saved), self.context.goal))

    @property
    def phase(self) -> int | None:
        return self.phases[-1].number if self.phases else None

    @property
    def answer(self) -> Any:
        return self.agent._final_answer

    def set_answer(self, answer: Any) -> None:
        self.agent._final_answer = answer

    def tools(self, unit: Unit) -> list[ToolSpec]:
        """The context's tools and the built-in ones, as far as the unit may use them."""
        own = self.context.tools.get_all()
        taken = {spec.tool_name for spec in own}
        every = own + [spec for spec in self._built_in(unit) if spec.tool_name not in taken]
        if unit.tool_names is None:
            return every
        return [spec for spec in every if spec.tool_name in unit.tool_names or spec.tool_name == "read_skill_file"]

    def edit(self, changes: list[Change]) -> Edited:
        return apply_changes(self, changes)

    async def next_prompt(self) -> list[Section]:
        unit = self.turn.unit if self.turn else Unit(self, "", CognitiveWorker.inline(""))
        thinking = self.turn is not None and self.turn.revision == self.seam.editing.revision
        turn = self.turn if self.turn and thinking and self.seam.state.stage == "think" else Turn(unit)
        return (
            await build_prompt(turn, self.seam.models.style_of(unit.model()) if unit.has_model else "decision")
        ).sections


class _Lenient(GenerateJsonSchema):
    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> Any:
        raise PydanticOmit


@functools.cache
def context_schema(kind: type[CognitiveContext]) -> dict[str, Any]:
    """The JSON Schema of the plain fields that have one."""
    with warnings.catch_warnings(action="ignore"):
        schema = kind.model_json_schema(by_alias=False, schema_generator=_Lenient)
    if "$ref" in schema:
        schema |= schema["$defs"][schema.pop("$ref").rpartition("/")[2]]
    schema["properties"] = {name: part for name, part in schema["properties"].items() if name in plain_fields(kind)}
    return dict(to_json_or_text(schema))
