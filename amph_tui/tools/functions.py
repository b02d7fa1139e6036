"""Making a tool out of a Python function, from its signature and docstring."""

from __future__ import annotations

import copy
import functools
import inspect
import typing
from collections.abc import Callable
from typing import Any, TypeVar, overload

from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, TypeAdapter, ValidationError, create_model

from amph_tui.formats.values import explain, suggest
from amph_tui.tools.spec import ArgumentError, ToolOptions, ToolSpec
from amph_tui.tools.threads import call_off_loop, is_async

F = TypeVar("F", bound=Callable[..., Any])


@overload
def tool(function: F, /) -> F: ...
@overload
def tool(
    *,
    needs_approval: bool = False,
    read_only: bool = False,
    idempotent: bool = False,
    timeout: float | None = 120,
    preview: Callable[..., Any] | None = None,
) -> Callable[[F], F]: ...
def tool(function: F | None = None, /, **options: Any) -> F | Callable[[F], F]:
    """Give a function options as a tool. It stays an ordinary function."""
    chosen = ToolOptions(**options)

    def mark(target: F) -> F:
        marked: Any = functools.wraps(target)(functools.partial(target)) if inspect.ismethod(target) else target
        marked.__tool_options__ = chosen
        return typing.cast(F, marked)

    return mark if function is None else mark(function)


class FunctionToolSpec(ToolSpec):
    def __init__(
        self,
        func: Callable[..., Any],
        tool_name: str | None = None,
        tool_description: str | None = None,
        tool_parameters: dict[str, Any] | None = None,
        options: ToolOptions | None = None,
    ) -> None:
        import docstring_parser

        original = func.func if isinstance(func, functools.partial) else func
        name = tool_name or getattr(original, "__name__", type(original).__name__)
        doc = docstring_parser.parse(inspect.getdoc(original) or "")
        self._function = func
        self._hints = _type_hints(original)
        self._parameters = _named_parameters(func)
        self._takes_any = any(p.kind is p.VAR_KEYWORD for p in inspect.signature(func).parameters.values())
        try:
            self._arguments = self._model(name, {p.arg_name: p.description for p in doc.params})
            schema = tool_parameters or _without_titles(self._arguments.model_json_schema())
        except PydanticUserError as error:
            raise TypeError(f"Tool {name} has a parameter that a model cannot give as JSON: {error.message}") from None
        self.stops_when_cancelled = is_async(func)
        described = tool_description or (doc.description or "").strip()
        marked = getattr(func, "__tool_options__", None) or getattr(original, "__tool_options__", None)
        super().__init__(name, described, schema, options or marked or ToolOptions())

    @classmethod
    def from_raw(
        cls,
        func: Callable[..., Any],
        tool_name: str | None = None,
        tool_description: str | None = None,
        tool_parameters: dict[str, Any] | None = None,
    ) -> FunctionToolSpec:
        return cls(func, tool_name, tool_description, tool_parameters)

    def _model(self, name: str, descriptions: dict[str, str | None]) -> type[BaseModel]:
        # Aliases let a parameter be called `json`, `schema` or `_id`, which a pydantic field cannot.
        fields: dict[str, Any] = {}
        for number, parameter in enumerate(self._parameters):
            described = {"description": text} if (text := descriptions.get(parameter.name)) else {}
            hint = typing.Annotated[self._hints.get(parameter.name, Any), Field(alias=parameter.name, **described)]  # type: ignore[pydantic-field,valid-type,call-overload,unused-ignore]
            fields[f"p{number}"] = (hint, ... if parameter.default is parameter.empty else parameter.default)
        return create_model(name, __config__=ConfigDict(coerce_numbers_to_str=True), **fields)

    def validate(self, arguments: dict[str, Any]) -> dict[str, Any]:
        names = [parameter.name for parameter in self._parameters]
        extra = {name: value for name, value in arguments.items() if name not in names}
        if extra and not self._takes_any:
            name = next(iter(extra))
            takes = ", ".join(names) or "no arguments"
            raise ArgumentError(f"there is no argument {name!r}; {self.tool_name} takes {takes}.{suggest(name, names)}")
        try:
            typed = self._arguments.model_validate(arguments)
        except ValidationError as error:
            raise ArgumentError(explain(error)) from None
        return {name: getattr(typed, f"p{number}") for number, name in enumerate(names)} | copy.deepcopy(extra)

    async def execute(self, arguments: dict[str, Any]) -> Any:
        keywords = dict(arguments)
        positional = [keywords.pop(p.name) for p in self._parameters if p.kind is p.POSITIONAL_ONLY]
        return await call_off_loop(self._function, *positional, **keywords)

    @functools.cached_property
    def _returns(self) -> TypeAdapter[Any]:
        return TypeAdapter(self._hints.get("return", Any))

    def rebuild(self, recorded: Any) -> Any:
        return self._returns.validate_python(recorded, by_name=True)


def as_spec(item: ToolSpec | Callable[..., Any]) -> ToolSpec:
    if isinstance(item, ToolSpec):
        return item
    if callable(item):
        return FunctionToolSpec.from_raw(item)
    raise TypeError(f"A tool is a function or a FunctionToolSpec, not {type(item).__name__}: {item!r}")


def _named_parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """The parameters that the model fills. Those that a partial has bound are left out."""
    bound = function.keywords if isinstance(function, functools.partial) else {}
    parameters = inspect.signature(function).parameters.values()
    return [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD) and p.name not in bound]


def _type_hints(function: Callable[..., Any]) -> dict[str, Any]:
    target = inspect.unwrap(function if inspect.isroutine(function) else type(function).__call__)
    hints: dict[str, Any] = {}
    for name, hint in getattr(target, "__annotations__", {}).items():
        holder = type("Holder", (), {"__annotations__": {name: hint}})
        try:
            hints |= typing.get_type_hints(holder, getattr(target, "__globals__", {}), {}, include_extras=True)
        except NameError:  # a type local to a function, named in a string: the other hints still count
            continue
    return hints


def _without_titles(schema: Any, *, names: bool = False) -> Any:
    if isinstance(schema, list):
        return [_without_titles(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: value
        if not names and key in ("default", "const", "enum")
        else _without_titles(value, names=not names and key in ("properties", "$defs"))
        for key, value in schema.items()
        if names or key != "title"
    }
