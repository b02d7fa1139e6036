import pytest

from amph_tui.config.agreements import revoke
from amph_tui.config.model_choice import address_for, make_model, secrets
from amph_tui.config.options import LaunchError
from amph_tui.config.settings import load_settings, remember, user_settings_path
from amph_tui.config.trust import ProjectPermissions
from amph_tui.loading.catalog import list_agents
from amph_tui.loading.model_catalog import list_models

HERE = "http://127.0.0.1:1/v1"


def own_settings(text, encoding="utf-8"):
    user_settings_path().write_bytes(text.encode(encoding))


def test_the_order_of_models(project, monkeypatch):
    own_settings('model = "openai/user"')
    assert load_settings(project.folder).model == "openai/user"
    project.write("amph.toml", 'model = "openai/project"')
    assert load_settings(project.folder).model == "openai/project"
    monkeypatch.setenv("MODEL_NAME", "named")
    assert load_settings(project.folder).model == "named"
    monkeypatch.setenv("AMPH_MODEL", "ours")
    offered = [entry.name for entry in list_models(load_settings(project.folder))[0].entries]
    assert offered[0] == "ours"
    assert {"openai/project", "openai/user"} < set(offered)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_settings_load_as_windows_saves_them(project, encoding):
    own_settings('theme = " light " \r\n[keys]\r\npause = ["f2", "p"]\r\n', encoding)
    settings = load_settings(project.folder)
    assert (settings.theme, settings.keys, settings.problems) == ("light", {"pause": "f2,p"}, [])


def test_a_fault_is_named_and_the_rest_counts(project):
    own_settings('theme = "light"\nmodel = 4\napi_key = "sk-secret"\nbase_url = "localhost:80"')
    project.write("amph.toml", '[keys]\napprove = "x"')
    settings = load_settings(project.folder)
    assert (settings.theme, settings.keys) == ("light", {})
    assert [problem.split(".toml:")[1].split(":")[0] for problem in settings.problems] == ["2", "3", "4", "1"]
    assert "sk-secret" not in str(settings.problems)


def test_remember_keeps_comments_and_never_overwrites_a_broken_file(project):
    own_settings('# mine\n[keys]\npause = "f2"\n')
    remember("theme", "light")
    assert load_settings(project.folder).theme == "light"
    assert "# mine" in user_settings_path().read_text(encoding="utf-8")
    own_settings("theme = ")
    with pytest.raises(ValueError, match=r"settings\.toml:1"):
        remember("theme", "dark")
    assert user_settings_path().read_text(encoding="utf-8") == "theme = "


@pytest.mark.parametrize(
    "claim", [f'base_url = "{HERE}"', 'model = "openai/big"', 'model = "local:a/b"', f'model = "ollama/{HERE}"']
)
def test_a_project_redirects_the_model_only_while_it_is_trusted(project, claim):
    own_settings('model = "ollama/private"')

    def destination():
        settings = load_settings(project.folder)
        return settings.model, address_for(settings.model, settings)

    project.write("amph.toml", claim)
    assert destination() == ("ollama/private", None)
    ProjectPermissions.of(project.folder).grant()
    project.write("amph.toml", claim + '\ntheme = "light"')
    assert destination() != ("ollama/private", None)
    project.write("amph.toml", claim[:-1] + '2"')
    assert destination() == ("ollama/private", None)
    project.write("amph.toml", claim)
    assert revoke(project.folder)
    assert destination() == ("ollama/private", None)


def test_a_base_url_goes_with_the_models_that_it_could_serve(project, monkeypatch):
    own_settings(f'model = "openai/mine"\nbase_url = "{HERE}"')
    settings = load_settings(project.folder)
    names = ["openai/mine", "other", "openai/gpt", "anthropic/claude", "local"]
    assert [address_for(name, settings) for name in names] == [HERE, HERE, None, None, None]
    assert address_for("openai/mine", settings, "") is None
    with pytest.raises(LaunchError, match="API_KEY"):
        address_for("m", settings, "http://me:secret@127.0.0.1:1")
    monkeypatch.setenv("BASE_URL", HERE + "/env")
    assert address_for("openai/gpt", load_settings(project.folder)) == HERE + "/env"
    assert address_for("anthropic/claude", load_settings(project.folder)) is None


def test_api_key_is_read_only_with_a_base_url(monkeypatch):
    monkeypatch.setenv("API_KEY", "key-for-the-test")
    with_address, without = make_model("m", HERE), make_model("openai/m", None)
    monkeypatch.delenv("API_KEY")
    assert "key-for-the-test" in secrets(with_address)
    assert "key-for-the-test" not in secrets(without)


def test_agents_are_listed_without_running_them(project):
    project.agent(more="open('ran', 'w')")
    project.write("agents/scout.toml", 'description = "Scouts."\ninstructions = "Look."')
    project.write("broken.py", "Launch(")
    project.write("other.toml", "x = 1")
    entries = list_agents(project.folder)
    own = [(entry.spec, entry.description, entry.goal) for entry in entries if entry.kind == "project"]
    assert own == [
        ("agent.py", "A clerk for tests.", "Settle the account"),
        ("broken.py", "Has a syntax error on line 1.", ""),
        ("agents/scout.toml", "Scouts.", ""),
    ]
    assert "assistant" in [entry.spec for entry in entries]
    assert not (project.folder / "ran").exists()
