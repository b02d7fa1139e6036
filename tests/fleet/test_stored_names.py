"""Names that release 0.1.0 put in the store and the queue."""

import dataclasses

from amph_tui.config.options import RunOptions
from amph_tui.fleet import queue
from amph_tui.fleet.job_spec import JobSpec
from amph_tui.fleet.parking import HANDOVER


def test_the_queue_keeps_its_names():
    assert (queue.APPLICATION, queue.VERSION, queue.SCHEMA) == ("amph-tui", "1", "amph_queue")
    assert (queue.WORKFLOW, queue.STEP) == ("ticket", "turn")
    assert queue.queue_name(["order_desk"], 4, takes_queued=True) == "amph-4-960ba79b21beed8e"
    assert queue.queue_name(["order_desk"], 4, takes_queued=False) == "amph-4-5cfa782d2c2f69da"


def test_a_job_spec_keeps_its_keys():
    assert {"project", "options", "downloads", "unpaused_at"} <= set(JobSpec.model_fields)
    assert {
        *("agent", "goal", "model", "base_url", "reply_style", "rehearse", "paused", "yes", "breakpoints", "skills"),
        *("mcp", "workspace", "max_steps", "max_tokens", "max_cost", "fields", "pause_on_budget"),
    } <= {field.name for field in dataclasses.fields(RunOptions)}


def test_the_pause_for_a_handover_keeps_its_id():
    assert HANDOVER == "handover"
