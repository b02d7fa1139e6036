import hashlib
import zipfile
from datetime import date

from amph_tui.loading.catalog import list_agents
from amph_tui.protocol.controls import Controls
from tests.rig import call, calls, finish


def acquire(field, *indexes):
    return {"details": [{"field": field, "index": index} for index in indexes]}


def results(rig):
    steps = [step.result.results for step in rig.agent.context.cognitive_history if step.result]
    return [made.tool_result if made.success else made.error for step in steps for made in step]


def test_the_launcher_has_a_description_and_a_goal_for_each(tmp_path):
    entries = {entry.name: entry for entry in list_agents(tmp_path)}
    for name in ("content_creator", "investment_analyst", "thorough_analyst", "document_analyzer", "folder_guide"):
        assert entries[name].goal and entries[name].description and entries[name].needs_model
    assert entries["release_check"].goal and not entries["release_check"].needs_model


async def test_content_creator_researches_then_writes_inside_its_folder(start, folder):
    replies = [
        call("search_notes", query="what tidal power costs"),
        calls(call("read_note", name="tidal-costs"), call("read_note", name="../market")),
        finish("It costs 178 euros a MWh."),
        call("save_article", title="../Tidal: the price", text="It costs 178 euros."),
        finish(),
    ]
    rig = start("content_creator", replies, setup={"controls": Controls(yes=True)})
    assert (await rig.end()).status == "finished"
    found, note, refused, saved = results(rig)
    assert found[0] == "tidal-costs" and len(found) == 4
    assert "178 euros" in note and "no note" in refused
    assert saved == f"Saved 4 words as {folder / 'tidal-the-price.md'}"
    assert (folder / "tidal-the-price.md").read_text(encoding="utf-8").endswith("It costs 178 euros.\n")
    research, writing = rig.agent.llm.requests[0].text, rig.agent.llm.requests[3].text
    assert "Find the facts for: A 150" in research and "save_article" not in research
    assert "Write and save: A 150" in writing and "178 euros a MWh" in writing


async def test_research_lead_gives_each_firm_to_an_analyst(start):
    replies = [
        *(call("analyst", goal="What is its P/E?", ticker="TLM"), call("get_valuation", ticker="TLM")),
        *(finish("Its P/E is low."), finish("TLM.")),
    ]
    rig = start("research_lead", replies)
    assert (await rig.end()).answer == "TLM." and results(rig) == ["Its P/E is low."]
    assert rig.state.contexts[1].fields["ticker"] == "TLM" and '"pe": ' in rig.agent.llm.requests[2].text


async def test_investment_analyst_reads_skills_rehearses_and_reflects(start, folder):
    replies = [
        acquire("skills", 0, 1, 2),
        calls(call("get_valuation", ticker="NVK"), call("get_trend", ticker="NVK", weeks=3), call("get_portfolio")),
        {"rehearsal": "One new file."},
        {"reflection": "That is enough."},
        call("write_report", ticker="NVK", rating="hold", reasons="Dear."),
        finish(),
    ]
    rig = start("investment_analyst", replies)
    held = await rig.next("approval_requested")
    assert (held.tool, held.rehearsal) == ("write_report", "One new file.")
    rig.send("approve", call=held.call)
    await rig.end()
    assert results(rig)[:3] == [
        {"pe": 28.5, "growth_pct": 12.0, "margin_pct": 7.1, "debt_to_equity": 0.5},
        {"price": 57.0, "average": 57.03, "volatility_pct": 1.2},
        {"NVK": 31.8, "TLM": 49.0, "QSL": 19.2},
    ]
    assert (folder / "NVK.md").read_text(encoding="utf-8") == "# Norvik Foods: hold\n\nDear.\n"
    assert ["1.5 times" in request.text for request in rig.agent.llm.requests[:2]] == [False, True]


async def test_thorough_analyst_sees_old_results_only_by_acquiring_them(start):
    valued = [call("get_valuation", ticker=ticker) for ticker in ("NVK", "TLM", "QSL")]
    rig = start("thorough_analyst", [*valued, finish(), acquire("cognitive_history", 0, 1, 2), finish("QSL")])
    assert (await rig.end()).answer == "QSL"
    before, after = (request.text for request in rig.agent.llm.requests[-2:])
    for figure in ('"pe": 28.5', '"pe": 26.0', '"pe": 23.0'):
        assert figure not in before and figure in after


async def test_document_analyzer_keeps_its_context_current(start):
    names = ["freight", "freight", "lease", "cold-store-lease", "solar-supply"]
    rig = start("document_analyzer", [*(call("read_contract", name=name) for name in names), finish()])
    assert (await rig.end()).status == "finished"
    context = rig.agent.context
    assert (context.unread, context.yearly_cost) == ([], 216_000 + 93_600 + 134_400)
    assert min(context.deadlines.values()) == context.deadlines["freight"] == date(2029, 9, 30)
    assert "444000" in rig.agent.llm.requests[-1].text


async def test_release_check_needs_no_model(start, folder):
    ended = await start("release_check").end()
    assert ended.answer.startswith("# tallis-tides 1.4.0 is ready")
    assert "Take heights in metres" in ended.answer and "First public" not in ended.answer
    assert hashlib.sha256((folder / "release.zip").read_bytes()).hexdigest() in ended.answer
    with zipfile.ZipFile(folder / "release.zip") as archive:
        assert archive.namelist() == ["CHANGELOG.md", "pyproject.toml", "tides.py"]


async def test_release_check_fails_plainly_without_a_model_and_repairs_with_one(start):
    goal = "Check the release of quenby-meter"
    ended = await start("release_check", goal=goal).end()
    assert ended.status == "failed" and "no file CHANGELOG.md" in ended.reason

    again = call("read_changes", project="quenby-meter", path="docs/HISTORY.md", version="0.9.1")
    rig = start("release_check", [call("list_files", project="quenby-meter"), again, finish()], goal=goal)
    assert "rolls over" in (await rig.end()).answer
    assert [event.kind for event in rig.of("fell_back")] == ["repair"]


async def test_release_check_packs_nothing_that_does_not_parse(start, tmp_path, folder):
    project = tmp_path / "my project"
    project.mkdir()
    files = {"pyproject.toml": '[project]\nversion = "2.0"', "CHANGELOG.md": "## 2.0\n- New", "bad.py": "def ("}
    for name, text in files.items():
        (project / name).write_text(text, encoding="utf-8")
    rig = start("release_check", [finish("I cannot."), finish("bad.py")], goal=f"Check the release of {project}")
    assert (await rig.end()).answer == "bad.py"
    assert [event.kind for event in rig.of("fell_back")] == ["repair", "takeover"]
    assert "SyntaxError" in results(rig)[-1] and not folder.exists()


async def test_folder_guide_reads_and_cannot_write(start, tmp_path):
    (tmp_path / "README.md").write_text("Run make tea.", encoding="utf-8")
    tries = calls(call("read_file", path="README.md"), call("write_file", path="x", content=""))
    rig = start("folder_guide", [tries, finish(), acquire("skills", 0), finish("A guide")])
    assert (await rig.end()).answer == "A guide"
    read, refused = results(rig)
    assert "make tea" in read and "Unknown tool" in refused
    assert "Where to start" in rig.agent.llm.requests[-1].text
