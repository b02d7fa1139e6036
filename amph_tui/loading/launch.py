"""`Launch`, with which an agent file says how to start its agent."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from amph_tui.engine.agent import AmphibiousAutoma
    from amph_tui.models.base import Model


class Launch:
    """An agent, and the keywords of its `arun`: `launch = Launch(Analyst, goal="...", tools=[get_price])`.

    `agent` is an agent class, an instance, or a function that makes one. `llm` is its model unless `--model` is given.
    `toolkits` names ready tools, "files" and "shell", which work on the folder of `--workspace`.
    """

    def __init__(
        self,
        agent: AmphibiousAutoma[Any] | Callable[..., AmphibiousAutoma[Any]],
        /,
        *,
        llm: Model | None = None,
        toolkits: list[str] | tuple[str, ...] = (),
        **keywords: Any,
    ) -> None:
        from amph_tui.engine.agent import AmphibiousAutoma
        from amph_tui.formats.values import suggest
        from amph_tui.loading.toolsets import TOOLKITS
        from amph_tui.models.base import Model

        is_other_class = isinstance(agent, type) and not issubclass(agent, AmphibiousAutoma)
        if is_other_class or not (isinstance(agent, AmphibiousAutoma) or callable(agent)):
            raise TypeError(f"Launch takes a subclass of AmphibiousAutoma, or an instance of one, not {agent!r}.")
        if llm is not None and not isinstance(llm, Model):
            raise TypeError(f'llm takes a model, such as LLM("local"), not {type(llm).__name__}.')
        for name in [toolkits] if isinstance(toolkits, str) else toolkits:
            if name not in TOOLKITS:
                raise ValueError(f"No toolkit is called {name!r}.{suggest(name, TOOLKITS)} Use: {', '.join(TOOLKITS)}.")
        self.agent, self.llm, self.keywords = agent, llm, keywords
        self.toolkits = (toolkits,) if isinstance(toolkits, str) else tuple(dict.fromkeys(toolkits))
