"""Agents that a person can watch, pause, edit and approve. Names load on first use, so importing this is instant."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from amph_tui.cli.watch import watch
    from amph_tui.context.catalogs import CognitiveSkills, CognitiveTools
    from amph_tui.context.context import CognitiveContext, Context
    from amph_tui.context.data import ActionResult, ActionStepResult, Skill, Step, ToolCall, ToolResult
    from amph_tui.context.exposure import EntireExposure, Exposure, LayeredExposure
    from amph_tui.context.history import CognitiveHistory
    from amph_tui.engine.agent import AmphibiousAutoma, CognitiveWorker
    from amph_tui.engine.agent_tools import agent_tool
    from amph_tui.engine.handlers import HUMAN_INPUT_EVENT_TYPE, Event, Feedback, FeedbackSender
    from amph_tui.engine.hooks import _DELEGATE
    from amph_tui.engine.loop.builtin_tools import request_human_tool
    from amph_tui.engine.modes import ErrorStrategy, RunMode
    from amph_tui.engine.prompting.decision import DetailRequest
    from amph_tui.engine.running import run_folder, workspace_folder
    from amph_tui.engine.trace import AgentTrace, RecordedToolCall, StepOutputType, TraceStep
    from amph_tui.engine.units import ThinkUnitDescriptor, think_unit
    from amph_tui.engine.workflow_steps import ActionCall, AgentCall, HumanCall
    from amph_tui.formats.images import Image
    from amph_tui.loading.launch import Launch
    from amph_tui.models.base import Message, ModelError, Role
    from amph_tui.models.llm import LLM
    from amph_tui.models.scripted import ScriptedLLM
    from amph_tui.scoring.finished_run import FinishedRun
    from amph_tui.tools.functions import FunctionToolSpec, tool
    from amph_tui.tools.spec import Preview, ToolError

_HOMES = {
    "cli.watch": ["watch"],
    "context.catalogs": ["CognitiveSkills", "CognitiveTools"],
    "context.context": ["CognitiveContext", "Context"],
    "context.data": ["ActionResult", "ActionStepResult", "Skill", "Step", "ToolCall", "ToolResult"],
    "context.exposure": ["EntireExposure", "Exposure", "LayeredExposure"],
    "tools.functions": ["FunctionToolSpec", "tool"],
    "context.history": ["CognitiveHistory"],
    "tools.spec": ["Preview", "ToolError"],
    "engine.agent": ["AmphibiousAutoma", "CognitiveWorker"],
    "engine.agent_tools": ["agent_tool"],
    "engine.handlers": ["HUMAN_INPUT_EVENT_TYPE", "Event", "Feedback", "FeedbackSender"],
    "engine.loop.builtin_tools": ["request_human_tool"],
    "engine.modes": ["ErrorStrategy", "RunMode"],
    "engine.prompting.decision": ["DetailRequest"],
    "engine.running": ["run_folder", "workspace_folder"],
    "scoring.finished_run": ["FinishedRun"],
    "engine.trace": ["AgentTrace", "RecordedToolCall", "StepOutputType", "TraceStep"],
    "engine.units": ["ThinkUnitDescriptor", "think_unit"],
    "engine.hooks": ["_DELEGATE"],
    "engine.workflow_steps": ["ActionCall", "AgentCall", "HumanCall"],
    "formats.images": ["Image"],
    "loading.launch": ["Launch"],
    "models.base": ["Message", "ModelError", "Role"],
    "models.llm": ["LLM"],
    "models.scripted": ["ScriptedLLM"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}

__all__ = [
    "HUMAN_INPUT_EVENT_TYPE",
    "LLM",
    "_DELEGATE",
    "ActionCall",
    "ActionResult",
    "ActionStepResult",
    "AgentCall",
    "AgentTrace",
    "AmphibiousAutoma",
    "CognitiveContext",
    "CognitiveHistory",
    "CognitiveSkills",
    "CognitiveTools",
    "CognitiveWorker",
    "Context",
    "DetailRequest",
    "EntireExposure",
    "ErrorStrategy",
    "Event",
    "Exposure",
    "Feedback",
    "FeedbackSender",
    "FinishedRun",
    "FunctionToolSpec",
    "HumanCall",
    "Image",
    "Launch",
    "LayeredExposure",
    "Message",
    "ModelError",
    "Preview",
    "RecordedToolCall",
    "Role",
    "RunMode",
    "ScriptedLLM",
    "Skill",
    "Step",
    "StepOutputType",
    "ThinkUnitDescriptor",
    "ToolCall",
    "ToolError",
    "ToolResult",
    "TraceStep",
    "agent_tool",
    "request_human_tool",
    "run_folder",
    "think_unit",
    "tool",
    "watch",
    "workspace_folder",
]


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"{__name__}.{_HOME_OF[name]}"), name)
    return value


def __dir__() -> list[str]:
    return list(__all__)
