"""An SDK server, on the newest protocol, that gains a tool once the file that it is given exists."""

import os
import sys

import anyio
from mcp.server.mcpserver import MCPServer
from mcp.server.subscriptions import InMemorySubscriptionBus, ToolsListChanged

bus = InMemorySubscriptionBus()
server = MCPServer("growing", instructions="Ask twice.", subscriptions=bus)


@server.tool()
def primes() -> list[int]:
    return [2, 3]


async def main():
    async def grow():
        while not os.path.exists(sys.argv[1]):
            await anyio.sleep(0.01)
        server.add_tool(lambda: "here", name="late")
        await bus.publish(ToolsListChanged())

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(grow)
        await server.run_stdio_async()
        tasks.cancel_scope.cancel()


if __name__ == "__main__":
    anyio.run(main)
