"""Killed twice in a tool that is not safe to repeat. A person has settled the first call, but not the second."""

from kit import TOOLS, Packer, call, finish, model

from amph_tui import Launch

llm = model("packer", call("ship", text="first"), call("ship", text="second"), finish("Shipped."))
launch = Launch(Packer, goal="Ship both", tools=TOOLS, llm=llm)
