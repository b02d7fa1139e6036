"""What an agent knows, and how it is shown to the model."""

from __future__ import annotations

import functools
import typing
from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator

from amph_tui.context.catalogs import CognitiveSkills, CognitiveTools
from amph_tui.context.data import Step
from amph_tui.context.exposure import Exposure, LayeredExposure, coerce, disclosed_indexes
from amph_tui.context.history import CognitiveHistory, page_text
from amph_tui.context.keywords import also_named
from amph_tui.formats.run_format import began_before
from amph_tui.formats.values import NoJsonFormError, as_text, suggest, to_json

HISTORY = "cognitive_history"
BUILT_IN = ("goal", "tools", "skills", HISTORY, "observation")


class Context(BaseModel):
    model_config = ConfigDict(arbitrary_types_allowed=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _no_misspelt_fields(cls, data: Any) -> Any:
        if isinstance(data, dict) and cls.model_config.get("extra") is None:
            aliases = {alias for field in cls.model_fields.values() for alias in (field.alias, field.validation_alias)}
            for name in data:
                if name not in aliases and name not in cls.model_computed_fields:
                    require_field(cls, name)
        return data

    def model_post_init(self, context: Any, /) -> None:
        super().model_post_init(context)
        if has_post_init(type(self)):
            self.__post_init__()  # type: ignore[attr-defined]

    def __setattr__(self, name: str, value: Any) -> None:
        kind = type(self)
        if name in exposure_fields(kind) and value is not None:
            value = coerce(exposure_fields(kind)[name], value)
        elif not name.startswith("_") and not hasattr(kind, name) and self.model_config.get("extra") != "allow":
            require_field(kind, name)
        super().__setattr__(name, value)

    def summary(self) -> dict[str, str]:
        """What the model sees, as text by field. Override it to add to it or to reword it."""
        texts = {name: field_text(self, name) for name in type(self).model_fields}
        return {name: text for name, text in texts.items() if text is not None}

    def format_summary(
        self, include: Iterable[str] | None = None, exclude: Iterable[str] | None = None, separator: str = "\n"
    ) -> str:
        summary, left_out = self.summary(), set(exclude or ())
        names = summary if include is None else include
        return separator.join(summary[name] for name in names if summary.get(name) and name not in left_out)

    def get_field(self, field: str) -> tuple[list[str] | None, Any]:
        """An exposure's summary and items, or None and a plain field's value."""
        require_field(type(self), field)
        value = getattr(self, field)
        return (value.summary(), value.get_all()) if isinstance(value, Exposure) else (None, value)

    def get_details(self, field: str, idx: int) -> str | None:
        """Disclose an item of a layered field and return its text, or None if there is no such item."""
        exposure = layered(self).get(field)
        return None if exposure is None else exposure.reveal(idx)

    def get_revealed_items(self) -> list[tuple[str, int]]:
        return [(name, index) for name, exposure in layered(self).items() for index in exposure._revealed]

    def reset_revealed(self) -> None:
        for exposure in layered(self).values():
            exposure.reset_revealed()

    def set_llm(self, llm: Any) -> None:
        """Give the model to each exposure whose field has `json_schema_extra={"use_llm": True}`."""
        for name, exposure in exposures(self).items():
            extra = type(self).model_fields[name].json_schema_extra
            if isinstance(extra, dict) and extra.get("use_llm"):
                exposure.set_llm(llm)

    @classmethod
    def get_hidden_fields(cls) -> list[str]:
        return list(_hidden_fields(cls))

    def model_dump_json(self, **options: Any) -> str:
        """Fields with no JSON form, such as clients and locks, are left out."""
        exclude = options.pop("exclude", None) or {}
        exclude = dict(exclude) if isinstance(exclude, dict) else dict.fromkeys(exclude, True)
        unsaved = set(plain_fields(type(self))) - set(saved_fields(self))
        return super().model_dump_json(exclude=exclude | dict.fromkeys(unsaved, True), **options)

    def __str__(self) -> str:
        return f"{type(self).__name__}\n{self.format_summary()}"


class CognitiveContext(Context):
    goal: str = Field(default="", description="What the agent is to achieve")
    tools: CognitiveTools = Field(default_factory=CognitiveTools)
    skills: CognitiveSkills = Field(default_factory=CognitiveSkills)
    cognitive_history: CognitiveHistory = Field(default_factory=CognitiveHistory, json_schema_extra={"use_llm": True})
    observation: Any = Field(default=None, json_schema_extra={"display": False})

    @also_named("step", "info")
    def add_info(self, step: Step) -> int:
        return self.cognitive_history.add(step)

    def summary(self) -> dict[str, str]:
        texts = {"goal": f"Goal: {self.goal}"}
        for name in (*custom_fields(type(self)), "tools", "skills"):
            if text := field_text(self, name):
                texts[name] = text
        lines = self.cognitive_history.summary()
        texts[HISTORY] = "\n".join(["Execution History:", *lines]) if lines else "Execution History: (none)"
        if disclosed := [f"[{name} {index}]\n{disclosed_text(self, name, index)}" for name, index in disclosures(self)]:
            texts["disclosed_details"] = "\n\n".join(["Disclosed details:", *disclosed])
        return texts


def has_post_init(kind: type[Context]) -> bool:
    return callable(getattr(kind, "__post_init__", None)) and not began_before(2)


def require_field(kind: type[Context], name: str) -> None:
    if name not in kind.model_fields:
        hint = suggest(name, kind.model_fields) or f" Its fields: {', '.join(kind.model_fields)}."
        raise ValueError(f"{kind.__name__} has no field {name!r}.{hint}")


@functools.cache
def exposure_fields(kind: type[Context]) -> dict[str, type[Exposure[Any]]]:
    found = {}
    for name, field in kind.model_fields.items():
        optional = typing.get_args(field.annotation) if type(None) in typing.get_args(field.annotation) else ()
        for option in (field.annotation, *optional):
            origin = typing.get_origin(option) or option
            if isinstance(origin, type) and issubclass(origin, Exposure):
                found[name] = origin
    return found


@functools.cache
def plain_fields(kind: type[Context]) -> tuple[str, ...]:
    return tuple(name for name in kind.model_fields if name not in exposure_fields(kind))


@functools.cache
def custom_fields(kind: type[Context]) -> tuple[str, ...]:
    return tuple(name for name in kind.model_fields if name not in BUILT_IN)


@functools.cache
def _hidden_fields(kind: type[Context]) -> tuple[str, ...]:
    extras = {name: field.json_schema_extra for name, field in kind.model_fields.items()}
    return tuple(name for name, extra in extras.items() if isinstance(extra, dict) and extra.get("display") is False)


def saved_fields(context: Context) -> dict[str, Any]:
    """The plain fields that have a JSON form, in that form."""
    saved = {}
    for name in plain_fields(type(context)):
        try:
            if not type(context).model_fields[name].exclude:
                saved[name] = to_json(getattr(context, name))
        except NoJsonFormError:
            continue
    return saved


def typed_value(context: Context, name: str, value: Any) -> Any:
    """`value` after the field's own type and validators have converted it. The context is not changed."""
    trial = context.model_copy()
    type(context).__pydantic_validator__.validate_assignment(trial, name, value, by_name=True)
    return getattr(trial, name)


def exposures(context: Context) -> dict[str, Exposure[Any]]:
    return {name: found for name in exposure_fields(type(context)) if (found := getattr(context, name)) is not None}


def layered(context: Context) -> dict[str, LayeredExposure[Any]]:
    return {name: item for name, item in exposures(context).items() if isinstance(item, LayeredExposure)}


def disclosures(context: Context) -> list[tuple[str, int]]:
    """What is disclosed, without reading its text."""
    fields = layered(context).items()
    return [(name, index) for name, items in fields for index in disclosed_indexes(items) if index < len(items)]


def disclosed_text(context: Context, field: str, index: int) -> str:
    exposure = layered(context)[field]
    return page_text(exposure, index) if isinstance(exposure, CognitiveHistory) else exposure.get_details(index) or ""


def field_text(context: Context, name: str) -> str | None:
    """A field under its heading, or None if the model is not to see it."""
    value = getattr(context, name)
    if value is None or name in _hidden_fields(type(context)):
        return None
    if not isinstance(value, Exposure):
        lines = [as_text(value)]
    elif isinstance(value, LayeredExposure) and not isinstance(value, CognitiveHistory):
        lines = [f"[{index}] {line}" for index, line in enumerate(value.summary())]
    else:
        lines = value.summary()
    description = type(context).model_fields[name].description
    return "\n".join([f"{name} ({description}):" if description else f"{name}:", *lines]) if lines else None
