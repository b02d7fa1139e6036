"""Images that a model can be shown.

In text and in JSON an image is a **marker**, such as `[image 3fa9c2d1e0b7a6f5.png]`.
So goals, results and prompts all stay text, and the bytes are looked up only to be stored or sent.
Markers are in fingerprints and typed forms, so their spelling is a stored format.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable
from typing import Any, final

from pydantic_core import PydanticSerializationUnexpectedValue, SchemaSerializer, core_schema

from amph_tui.formats.file_errors import Source, UserFileError
from amph_tui.formats.image_cache import ImageCache
from amph_tui.formats.text_files import read_bytes

MAX_IMAGE_BYTES = 5 * 2**20
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")

_SIGNATURES = {
    "png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "jpeg": re.compile(rb"\xff\xd8\xff"),
    "gif": re.compile(rb"GIF8[79]a"),
    "webp": re.compile(rb"RIFF....WEBP", re.DOTALL),
}
_MARKER = re.compile(rf"\[image [0-9a-f]{{16}}\.(?:{'|'.join(_SIGNATURES)})\]")

cache: ImageCache[Image] = ImageCache()


@final
class Image:
    """A PNG, JPEG, GIF or WebP image. Return one from a tool, or put one in any text with an f-string."""

    __slots__ = ("__weakref__", "_data", "_hash", "_media_type")

    # Without this, pydantic could not serialise an image in a dataclass, or in a field whose type is `Any`.
    __pydantic_serializer__ = SchemaSerializer(
        core_schema.any_schema(
            serialization=core_schema.plain_serializer_function_ser_schema(str, return_schema=core_schema.str_schema())
        )
    )

    def __init__(self, data: bytes) -> None:
        if not isinstance(data, bytes | bytearray | memoryview):
            raise TypeError(f"Image takes bytes, not {type(data).__name__}. For a file, use Image.from_file(path).")
        self._data = bytes(data)
        self._media_type = _media_type_of(self._data)
        self._hash = hashlib.sha256(self._data).hexdigest()

    @classmethod
    def from_file(cls, path: Source) -> Image:
        data = read_bytes(path, MAX_IMAGE_BYTES)
        try:
            return cls(data)
        except ValueError as error:
            raise UserFileError(path, str(error)) from None

    @property
    def data(self) -> bytes:
        return self._data

    @property
    def media_type(self) -> str:
        return self._media_type

    @property
    def hash(self) -> str:
        """The SHA-256 of `data`, in hexadecimal."""
        return self._hash

    def __repr__(self) -> str:
        """The marker. It may outlive this object, as it does in an f-string, so the cache keeps the image."""
        marker = marker_of(self._hash, self._media_type)
        cache.add(marker, self)
        return marker

    def __eq__(self, other: object) -> bool:
        return self._hash == other._hash if type(other) is Image else NotImplemented

    def __hash__(self) -> int:
        return hash(self._hash)

    def __deepcopy__(self, memo: dict[int, Any]) -> Image:
        return self

    def __reduce__(self) -> tuple[type[Image], tuple[bytes]]:
        return Image, (self._data,)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(
            as_image, serialization=core_schema.plain_serializer_function_ser_schema(_as_marker, when_used="json")
        )

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: Any) -> dict[str, Any]:
        return {"type": "string", "pattern": f"^{_MARKER.pattern}$"}


def marker_of(sha256: str, media_type: str) -> str:
    return f"[image {sha256[:16]}.{media_type.removeprefix('image/')}]"


def markers_in(texts: Iterable[str]) -> list[str]:
    """Each marker once, in order of first mention."""
    return list(dict.fromkeys(marker for text in texts for marker in _MARKER.findall(text)))


def count_images(text: str) -> int:
    """How many markers the text has. Their images are not looked up."""
    return len(_MARKER.findall(text))


def find_images(texts: Iterable[str]) -> dict[str, Image]:
    """The images that these texts mention and that this process has, by marker."""
    return {marker: image for marker in markers_in(texts) if (image := cache.get(marker))} if cache else {}


def as_image(value: object) -> Image:
    """An image as it is, or the one that a marker stands for."""
    if isinstance(value, Image):
        return value
    if not (isinstance(value, str) and _MARKER.fullmatch(value)):
        raise ValueError("expected an Image, or the marker of one, which has the form [image HASH.png]")
    if (image := cache.get(value)) is None:
        raise ValueError(f"{value} is not an image that this run has")
    return image


def _as_marker(value: object) -> str:
    if not isinstance(value, Image):  # in a union, pydantic then tries the next type
        raise PydanticSerializationUnexpectedValue("expected an Image")
    return str(value)


def _media_type_of(data: bytes) -> str:
    if not data:
        raise ValueError("the image is empty")
    kind = next((kind for kind, signature in _SIGNATURES.items() if signature.match(data)), None)
    if kind is None:
        raise ValueError(f"this is not a PNG, JPEG, GIF or WebP image: it starts with {data[:12]!r}")
    if len(data) > MAX_IMAGE_BYTES:
        raise ValueError(f"the image has {len(data):,} bytes, and the limit is {MAX_IMAGE_BYTES // 2**20} MiB")
    return f"image/{kind}"
