import json

import pytest
from markdown_it import MarkdownIt

from amph_tui.journal.transfer import (
    BadExportError,
    export_jsonl,
    export_markdown,
    import_run,
    parse_export,
    read_export,
)
from amph_tui.protocol import events as ev
from tests.journal.stories import held, keep, numbered, started, step, whole_run

RUN = whole_run(goal="日本語🙂 \u2028 \x9b \u202e \x7f", answer="Sieben Kisten, schön")
LINES = list(export_jsonl(RUN))


def parsed(lines):
    return parse_export("\n".join(lines).encode(), "run.jsonl")


def changed(at, **fields):
    return [*LINES[:at], json.dumps(json.loads(LINES[at]) | fields), *LINES[at + 1 :]]


def test_every_line_is_an_event_and_the_first_has_the_format():
    assert [ev.parse_event(line) for line in LINES] == RUN
    assert json.loads(LINES[0])["format"] == 1
    assert all(line.isprintable() for line in LINES)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_an_export_reads_back_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "run.jsonl").write_bytes("".join(f"{line} \r\n\r\n" for line in LINES).encode(encoding))
    export = read_export(tmp_path / "run.jsonl")
    assert (export.events, export.warnings) == (RUN, [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_last_line_cut_anywhere_costs_only_that_line(encoding):
    data, last = "\n".join(LINES).encode(encoding), len(LINES[-1].encode(encoding))
    for missing in range(1, last - 4):
        export = parse_export(data[:-missing], "run.jsonl")
        assert export.events == RUN[:-1]
        assert f"line {len(LINES)}: the last line is cut off" in export.warnings[0]


def test_the_output_of_json_mode_is_an_export_too():
    passing = [ev.ModelStreamed(run="r1", seq=3, request=1, text="Lo"), ev.Paused(run="r1", seq=3, cause="journal")]
    assert parsed(map(ev.dump_event, [*RUN[:3], *passing, *RUN[3:]])).events == RUN


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([], "holds no events"),
        (["# Run r1"], "line 1: this is not a JSON object"),
        (["[" * 100_000], "line 1: this is not a JSON object"),
        (['{"goal": "x"}'], "no `type`"),
        ([*LINES[:2], LINES[2][:30], *LINES[3:]], "line 3: this is not a JSON"),
        (LINES[1:], "begins with run_started"),
        (LINES[:2] + LINES[3:], "event 3 is due"),
        (LINES + list(export_jsonl(whole_run("r2"))), "a second run"),
        (changed(0, format=99), "format 99"),
        (changed(1, type="teleported"), "newer amph-tui"),
        (changed(1, cycle="many"), "line 2: bad cycle_started event: cycle"),
        (changed(1, time=1e300), "no time"),
        (changed(3, usage={"input_tokens": 10**30}), "out of range"),
        (changed(5, call="c77"), "line 6: this tool_started event does not fit"),
    ],
)
def test_a_bad_file_is_refused_with_its_line_and_the_cause(lines, message):
    with pytest.raises(BadExportError, match=message):
        parsed(lines)


def test_prompts_that_double_with_each_request_are_refused():
    doubling = [ev.ModelRequested(request=n + 1, base=n, delta=[(0, 2**40)] * 2) for n in range(1, 40)]
    with pytest.raises(BadExportError, match="does not fit"):
        parsed(export_jsonl(numbered([started(), ev.ModelRequested(request=1, delta=["x"]), *doubling])))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(BadExportError, match=r"gone\.jsonl cannot be read"):
        read_export(tmp_path / "gone.jsonl")


def test_an_import_keeps_its_id_unless_that_is_taken_or_unsafe(store):
    assert import_run(store, parsed(LINES)).run == "r1"
    assert (store.events("r1"), store.info("r1").status) == (RUN, "finished")
    assert "already here" in import_run(store, parsed(LINES)).warnings[0]
    for other in (whole_run("r1"), whole_run("../../elsewhere"), whole_run("last")):
        imported = import_run(store, parsed(export_jsonl(other)))
        assert store.events(imported.run) == whole_run(imported.run)
        assert imported.run.isalnum() and imported.run in imported.warnings[0]
    assert store.events("r1") == RUN


def test_an_imported_run_is_marked_until_it_has_run_here(store):
    events = numbered([started(), *held(), ev.RunFinished(status="parked"), ev.RunResumed()])
    import_run(store, parsed(export_jsonl(events)))
    assert (store.info("r1").imported, store.inbox()) == (True, [])
    keep(store, numbered([ev.RunResumed()], after=len(events)))
    assert (store.info("r1").imported, len(store.inbox())) == (False, 1)


def test_markdown_tells_the_run():
    story = [started(), *step(0), ev.PolicyFired(policy="rehearsal", text="Ships three"), *held()]
    text = export_markdown(numbered([*story, ev.RunFinished(status="parked")]))
    for part in ("parked", "Step 0", "look_up(shelf=0)", "three", "Ships three", "Waiting for", "ship(crates=3)"):
        assert part in text


def test_outside_text_stays_text_in_markdown():
    wild = "`` ```\n````\n# Heading\n<script>x</script> ![a](b.png) [c](d) \x1b[2J\r# Another `"
    story = [started(wild), ev.PhaseEntered(phase=1, goal=wild), *step(0, result=wild, content=wild)]
    text = export_markdown(numbered([*story, ev.RunFinished(status="failed", answer=wild, reason=wild, detail=wild)]))
    page = MarkdownIt().render(text)
    assert not any(live in page for live in ("<script", "<img", "<a ", "\x1b"))
    assert (page.count("<h1>"), page.count("&lt;script&gt;")) == (1, 7)
