"""Make docs/screenshot.svg: run the real tour until it waits for a verdict, and save the screen."""

import asyncio
import os
import re
import tempfile
from pathlib import Path

TARGET = Path(__file__).with_name("screenshot.svg")
SIZE = (132, 44)


async def photograph(folder: Path) -> str:
    from amph_tui.client import RunClient
    from amph_tui.console.app import ConsoleApp

    client = RunClient(folder)
    app = ConsoleApp(client, client.tour, theme="dark")
    try:
        async with app.run_test(size=SIZE) as pilot, asyncio.timeout(180):
            while not (app.run_screen and app.run_screen.card.call):
                await pilot.pause(0.1)
            await pilot.pause(0.5)
            return app.export_screenshot(title="amph-tui tour", simplify=True)
    finally:
        client.close()


def main() -> None:
    os.environ.pop("NO_COLOR", None)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        os.environ["AMPH_HOME"] = home
        svg = asyncio.run(photograph(Path(home)))
    # A README's images may load no web font, so name the fonts that each system has.
    svg = re.sub(r"@font-face \{.*?\}\s*", "", svg, flags=re.DOTALL)
    svg = svg.replace("Fira Code, monospace", '"DejaVu Sans Mono", Menlo, Consolas, monospace')
    TARGET.write_text(svg, encoding="utf-8")


if __name__ == "__main__":
    main()
