import pytest

from amph_tui.models.base import ModelError
from amph_tui.models.llm import LLM, pending_download, usable_models
from amph_tui.models.local import source


def test_the_default_is_pending_until_its_file_is_there(amph_home, tmp_path, monkeypatch):
    download = pending_download("local")
    assert (download.repo, download.size_text) == (source.DEFAULT_REPO, "up to 3.4 GB")
    assert download.folder == amph_home / "models"
    monkeypatch.setenv("AMPH_MODELS_DIR", str(tmp_path))
    path = source.locate("local").path
    assert path.is_relative_to(tmp_path)
    path.parent.mkdir()
    path.touch()
    assert pending_download("local") is None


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
    assert usable_models() == []
    with pytest.raises(ModelError, match=r"pip install .*\[local\]"):
        await LLM("local").achat("hi")
