import pytest

from amph_tui.protocol import paths


@pytest.mark.parametrize(
    ("text", "path"),
    [
        ("goal", paths.FieldPath("goal")),
        ("worker.instructions", paths.InstructionsPath()),
        ("worker.instructions.main", paths.InstructionsPath("main")),
        ("run.notes.3", paths.NotePath(3)),
        ("run.model", paths.ModelPath()),
        ("steps.2.content", paths.StepPath(2, "content")),
        ("steps.2.result", paths.StepPath(2, "result")),
        ("steps.2.results.0", paths.StepPath(2, "result", 0)),
        ("steps.0.pinned", paths.StepPath(0, "pinned")),
        ("history.compress", paths.HistoryPath("compress")),
        ("skills.add", paths.AddSkillPath()),
        ("skills.node.js", paths.SkillPath("node.js")),
        ("skills.content", paths.SkillPath("content")),
        ("skills.node.js.content", paths.SkillPath("node.js", "content")),
        ("tools.git.log.enabled", paths.ToolPath("git.log")),
        ("docs.1.disclosed", paths.ItemPath("docs", 1)),
    ],
)
def test_a_path_reads_back_as_it_is_written(text, path):
    assert paths.parse_path(text) == path
    assert str(path) == text


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("steps.-1.content", "there is no step -1"),
        ("steps.1.results.x", "there is no result x"),
        ("steps.1.title", "a step has content"),
        ("run.notes.first", "there is no note first"),
        ("run.goal", "nothing in the context has this path"),
    ],
)
def test_an_invalid_path_says_why(text, reason):
    assert paths.parse_path(text).reason.startswith(reason)
