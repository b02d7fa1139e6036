import pytest

from amph_tui.models.base import ModelError
from amph_tui.models.llm import LLM
from amph_tui.models.local import source
from amph_tui.models.local.built_in import DEFAULT_REPO, EARLIER_REPO
from amph_tui.models.local.source import pending_download


def test_the_default_is_pending_until_its_file_is_there(amph_home, tmp_path, monkeypatch):
    download = pending_download("local")
    assert (download.repo, download.size_text) == ("HuggingFaceTB/SmolLM3-3B", "1.9 to 6.2 GB")
    assert download.folder == amph_home / "models"
    monkeypatch.setenv("AMPH_MODELS_DIR", str(tmp_path))
    path = source.locate("local").path
    assert path.is_relative_to(tmp_path)
    path.parent.mkdir()
    path.touch()
    assert pending_download("local") is None


def test_someone_who_has_the_earlier_model_keeps_it_until_they_fetch_the_new_one(amph_home):
    earlier = amph_home / "models/HuggingFaceTB/SmolLM2-1.7B-Instruct.gguf"
    earlier.parent.mkdir(parents=True)
    earlier.touch()
    assert (source.locate("local"), pending_download("local")) == (source.Source(earlier, EARLIER_REPO), None)
    assert pending_download(f"local:{DEFAULT_REPO}").repo == DEFAULT_REPO
    source.locate(f"local:{DEFAULT_REPO}").path.touch()
    assert source.locate("local").repo == DEFAULT_REPO


def test_a_file_on_disk_wins_over_a_hub_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert pending_download("local:a/b/c.gguf").repo == "a/b"
    (tmp_path / "a/b").mkdir(parents=True)
    (tmp_path / "a/b/c.gguf").touch()
    assert source.locate("local:a/b/c.gguf") == source.Source(tmp_path / "a/b/c.gguf")


@pytest.mark.parametrize("name", ["local:", "local:gone.gguf", "local:/no/such/x.gguf", "local:a/b/../../../x.gguf"])
def test_a_faulty_name_is_refused_and_downloads_nothing(name):
    assert pending_download(name) is None
    with pytest.raises(ModelError, match=r"local:OWNER/REPO/FILE\.gguf"):
        source.locate(name)


async def test_without_the_extra_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr(source, "find_spec", lambda module: None)
    with pytest.raises(ModelError, match=r"pip install .*\[local\]"):
        await LLM("local").achat("hi")
