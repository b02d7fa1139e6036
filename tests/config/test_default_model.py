import pytest

from amph_tui.config.default_model import save_default_model
from amph_tui.config.model_choice import ModelChoice
from amph_tui.config.settings import load_settings
from amph_tui.config.settings_file import user_settings_path

OLD = """# Mine
model = "tiny"
base_url = "http://localhost:1/v1"

[model_options]
input_cost_per_token = 0
extra_headers = { X-Team = "blue" }

[keys]
pause = "f2"
"""


def save(tmp_path, text, *choice):
    user_settings_path().write_text(text, encoding="utf-8")
    return save_default_model(ModelChoice(*choice), tmp_path), load_settings(tmp_path)


def test_another_models_options_are_kept_as_a_comment(tmp_path):
    notices, settings = save(tmp_path, OLD, "anthropic/claude-sonnet-5-5")
    assert (settings.model, settings.base_url, settings.model_options) == ("anthropic/claude-sonnet-5-5", None, [])
    assert (settings.keys, settings.problems) == ({"pause": "f2"}, [])
    assert notices == ["What it had for tiny is now a comment: base_url, model_options."]
    text = user_settings_path().read_text(encoding="utf-8")
    assert text.startswith("# Mine") and "# base_url = " in text and "# input_cost_per_token = 0" in text


@pytest.mark.parametrize("text", [OLD, "[model_options]\ntemperature = 0\n"])
def test_options_for_this_model_or_for_all_stay(tmp_path, text):
    notices, settings = save(tmp_path, text, "openai/tiny", "http://localhost:1/v1/")
    assert (notices, settings.model, settings.base_url.rstrip("/")) == ([], "openai/tiny", "http://localhost:1/v1")
    assert settings.model_options


def test_comments_survive_a_no_break_space(tmp_path):
    assert save(tmp_path, '# Mine\ntheme\xa0= "light"\n', "local")[1].theme == "light"
    assert "# Mine" in user_settings_path().read_text(encoding="utf-8")


def test_a_model_that_comes_first_is_pointed_out(tmp_path, monkeypatch):
    monkeypatch.setenv("AMPH_MODEL", "other")
    assert save(tmp_path, "", "local")[0] == ["Here the model in the environment comes first."]


@pytest.mark.parametrize(("text", "address"), [("model = ", None), (OLD, "http://me:secret@localhost:1/v1")])
def test_a_faulty_file_or_an_address_with_a_password_changes_nothing(tmp_path, text, address):
    with pytest.raises(ValueError, match=r"settings\.toml|password"):
        save(tmp_path, text, "m", address)
    assert user_settings_path().read_text(encoding="utf-8") == text


def test_windows_line_ends_are_kept(tmp_path):
    assert save(tmp_path, OLD.replace("\n", "\r\n"), "local")[1].model == "local"
    saved = user_settings_path().read_bytes()
    assert saved.count(b"\n") == saved.count(b"\r\n") > 5
