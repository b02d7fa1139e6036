import pytest

from amph_tui.formats import redaction


@pytest.mark.parametrize("name", ["OPENAI_API_KEY", "Authorization", "db_passwd", "Cookie", "x-auth", "credentials"])
def test_names_of_secrets(name):
    assert redaction.is_secret_name(name)


@pytest.mark.parametrize("name", ["GIT_AUTHOR_NAME", "XAUTHORITY", "model"])
def test_other_names(name):
    assert not redaction.is_secret_name(name)


def test_a_message_loses_the_longer_secret_whole_and_keeps_words_that_contain_a_dummy_key():
    secrets = ["sk-12345678", "sk-12345678-more", "x", "line\nbreak-key"]
    text = r"sk-12345678-more, sk-12345678, x, max, 'line\nbreak-key'"
    assert redaction.mask(text, secrets) == "***, ***, ***, max, '***'"


def test_urls_lose_their_keys_and_keep_variables():
    text = "GET https://me:pw@localhost/v1?api_key=abc&page=2&token=${T} failed"
    assert redaction.mask_urls(text) == "GET https://***@localhost/v1?api_key=***&page=2&token=${T} failed"


def test_a_secret_that_is_split_between_chunks_is_masked():
    masker = redaction.StreamMasker()
    masker.add(["sk-12345678"])
    written, held = masker.split(b"key: sk-123", last=False)
    assert (written, masker.split(held + b"45678.", last=True)) == (b"key: ", (b"***.", b""))


def test_a_key_in_a_nested_url_is_masked():
    assert redaction.mask_urls("/proxy?to=https://up.invalid/v1?key=abc") == "/proxy?to=https://up.invalid/v1?key=***"


def test_an_address_keeps_its_real_host():
    assert redaction.mask_url("https://real.invalid?u=a@b.invalid/mcp") == "https://real.invalid?u=a@b.invalid/mcp"
