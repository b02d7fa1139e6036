"""Killed while paused at a breakpoint, so that the pause is the run's last event."""

from kit import TOOLS, Packer, call, finish, model

from amph_tui import Launch

llm = model("packer", call("stamp", text="before"), call("ship", text="after"), finish("Shipped."))
launch = Launch(Packer, goal="Stamp and ship", tools=TOOLS, llm=llm)
