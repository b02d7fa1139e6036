import math

from amph_tui.protocol import events as ev
from tests.console.harness import FakeLink, console


async def test_a_busy_run_paints_nothing_behind_a_note_that_is_being_typed(monkeypatch):
    link = FakeLink([ev.RunStarted(agent="Clerk", goal="Count"), ev.CycleStarted(cycle=1)])
    async with console(link) as op:
        await op.sees("cycle 1")
        await op.press("i")
        await op.sees("Note")
        op.app.last_key_at, painted = math.inf, []
        op.app.run_screen.refresh()
        monkeypatch.setattr(op.app, "_display", lambda screen, update: painted.append(update))
        for cycle in range(2, 12):
            link.emit(ev.CycleStarted(cycle=cycle))
            await op.until(lambda cycle=cycle: op.state.cycle == cycle)
        assert len([update for update in painted if update]) <= 2  # what was due before may still come
        await op.press("escape")
        await op.sees("cycle 11")
