import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from amph_tui.formats.file_errors import UserFileError
from amph_tui.formats.text_files import Encoding, decode

WIDE = ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
SHORT = ["a", "{}", "café", "é\n", "„Fuß“ für 5 €", "![]&$=|~.%;^é*", "+/v8 é", "# coding: cp1252\né"]

any_text = st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff"))


@given(any_text)
def test_valid_utf_8_is_always_read_as_utf_8(text):
    assert decode(text.encode(), "f") == (text, Encoding("utf-8"))


@given(any_text, st.sampled_from(["utf-8", *WIDE]))
def test_a_bom_decides_the_encoding_and_is_kept(text, name):
    assert decode(f"\ufeff{text}".encode(name), "f") == (text, Encoding(name, "\ufeff".encode(name)))


@pytest.mark.parametrize("name", ["utf-8", "cp1252", *WIDE])
@pytest.mark.parametrize("text", SHORT)
def test_short_files_without_a_bom_are_read_correctly(text, name):
    assert decode(text.encode(name), "f")[0] == text


@pytest.mark.parametrize("name", WIDE)
def test_emoji_do_not_hide_a_wide_encoding(name):
    assert decode("goal = 🙂".encode(name), "f") == ("goal = 🙂", Encoding(name))


@given(st.sampled_from([b"", *("\ufeff".encode(name) for name in ["utf-8", *WIDE])]), st.binary())
def test_whatever_is_read_is_written_back_as_the_same_bytes(bom, body):
    try:
        text, encoding = decode(bom + body, "f")
    except UserFileError:
        return
    assert encoding.encode(text) == bom + body


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"./a.txt\0./b.txt\0", "f:1: this is binary data"),
        (b"one\ntwo\0three\n", "f:2: this is binary data"),
        ("one\n\0".encode("utf-8-sig"), "f:2: this is binary data"),
        ("one\ntwo".encode("utf-16")[:-1], "f:2: this is not valid UTF-16"),
        (b"\xef\xbb\xbf\xe9 \xe9", "f:1: this is not valid UTF-8"),
    ],
)
def test_binary_and_damaged_files_are_refused(data, message):
    with pytest.raises(UserFileError, match=message):
        decode(data, "f")


def test_an_ascii_file_does_not_import_the_detector():
    script = (
        "import sys; from amph_tui.formats.text_files import decode; decode(b'a = 1', 'f'); "
        "sys.exit('charset_normalizer' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
