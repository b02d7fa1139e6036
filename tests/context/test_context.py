import threading

import pytest
from pydantic import BaseModel, Field

from amph_tui import CognitiveContext, CognitiveHistory, EntireExposure, LayeredExposure, Skill, Step
from amph_tui.context.data import ActionResult, ActionStepResult


class Doc(BaseModel):
    title: str
    body: str


class Docs(LayeredExposure[Doc]):
    def summary(self):
        return [doc.title for doc in self]

    def get_details(self, index):
        return self[index].body if 0 <= index < len(self) else None


class Flags(EntireExposure[str]):
    pass


class Desk(CognitiveContext):
    ticker: str = Field(default="NVK", description="The firm")
    rating: str | None = None
    token: str = Field(default="t0p", json_schema_extra={"display": False})
    lock: object = Field(default_factory=threading.Lock, json_schema_extra={"display": False})
    docs: Docs = Field(default_factory=Docs)
    flags: Flags = Field(default_factory=Flags)


def test_an_empty_context_shows_its_goal_and_no_history():
    assert CognitiveContext(goal="G").summary() == {"goal": "Goal: G", "cognitive_history": "Execution History: (none)"}


def test_custom_fields_show_between_goal_and_history_unless_hidden_or_none():
    summary = Desk(goal="G", flags=["urgent"]).summary()
    assert list(summary) == ["goal", "ticker", "flags", "cognitive_history"]
    assert summary["ticker"] == "ticker (The firm):\nNVK"
    assert Desk.get_hidden_fields() == ["observation", "token", "lock"]
    assert Desk(goal="G").format_summary(include=["ticker", "goal"], exclude=["ticker"]) == "Goal: G"


def test_a_layered_item_is_hidden_until_disclosed_and_then_follows_edits():
    context = Desk(docs=[{"title": "Plan", "body": "first"}], skills=[Skill(name="s", description="d", content="how")])
    assert "first" not in str(context) and "how" not in str(context)
    assert (context.get_details("docs", 0), context.get_details("docs", 1), context.get_details("goal", 0)) == (
        "first",
        None,
        None,
    )
    context.docs[0].body = "second"
    assert context.docs._revealed == {0: "second"} and "second" in str(context)
    assert context.get_revealed_items() == [("docs", 0)]
    context.reset_revealed()
    assert "second" not in str(context)


def test_a_context_saves_to_json_and_loads_back_without_its_locks():
    context = Desk(
        goal="G", docs=[Doc(title="t", body="b")], skills=[Skill(name="s")], cognitive_history=CognitiveHistory(2)
    )
    made = ActionStepResult(tool_id="c1", tool_name="t", tool_arguments={"a": 1}, tool_result=[1])
    context.add_info(Step(content="one", result=ActionResult(results=[made])))
    context.get_details("skills", 0)
    loaded = Desk.model_validate_json(context.model_dump_json())
    assert loaded.summary() == context.summary()
    assert loaded.cognitive_history[0] == context.cognitive_history[0]
    assert (loaded.docs[0], loaded.cognitive_history.working_memory_size) == (Doc(title="t", body="b"), 2)


def test_a_misspelt_field_suggests_the_right_one():
    with pytest.raises(ValueError, match="Did you mean 'ticker'"):
        Desk(tiker="X")
    with pytest.raises(ValueError, match="Did you mean 'goal'"):
        Desk().gaol = "X"


def test_contexts_share_nothing():
    one, other = Desk(), Desk()
    one.add_info(Step())
    one.skills = [Skill(name="s")]
    assert (len(other.cognitive_history), len(other.skills), one.skills.summary()) == (0, 0, ["s"])


def test_skills_come_from_objects_files_text_and_folders(tmp_path):
    for name, text in (("good", "---\nname: good\ndescription: d\n---\nbody"), ("bad", "---\nname: [\n")):
        (tmp_path / name).mkdir()
        (tmp_path / name / "SKILL.md").write_text(text, encoding="utf-8")
    skills = CognitiveContext(
        skills=[tmp_path / "good" / "SKILL.md", "---\nname: inline\ndescription: e\n---\nx"]
    ).skills
    with pytest.warns(UserWarning, match="bad"):
        assert skills.load_from_directory(tmp_path) == 1
    assert [skill.name for skill in skills] == ["good", "inline", "good"]
