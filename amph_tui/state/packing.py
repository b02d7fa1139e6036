"""A long run's old steps, calls and requests are kept compressed in memory until they are read."""

from __future__ import annotations

import contextlib
import functools
import marshal
import threading
import zlib
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from pydantic import BaseModel

T = TypeVar("T")

PAGE = 64
"""Views are packed this many at a time, and the newest this many are always left unpacked."""


class Page:
    """Entries of plain data, and how to `read` one."""

    __slots__ = ("_stored", "read")

    def __init__(self, entries: list[Any], read: Callable[[Any], object]) -> None:
        self.read = read
        self._stored = (False, marshal.dumps(entries))

    def compress(self) -> None:
        self._stored = (True, zlib.compress(self._stored[1], 1))

    def compress_meanwhile(self) -> None:
        """Compress in a thread. zlib releases the GIL, so the work runs on another core."""
        threading.Thread(target=self.compress, daemon=True).start()

    @functools.lru_cache(maxsize=8)  # noqa: B019
    def entries(self) -> Any:
        compressed, data = self._stored
        return marshal.loads(zlib.decompress(data) if compressed else data)


class Packed:
    __slots__ = ("index", "page")

    def __init__(self, page: Page, index: int) -> None:
        self.page, self.index = page, index

    @functools.lru_cache(maxsize=256)  # noqa: B019
    def value(self) -> object:
        return self.page.read(self.page.entries()[self.index])


def packable(*names: str) -> Callable[[type[T]], type[T]]:
    """Let these slots hold a `Packed`, which is unpacked on reading. A packed value must not be mutated."""

    def unpacking(slot: Any) -> property:
        def read(view: object) -> object:
            value = slot.__get__(view)
            return value.value() if type(value) is Packed else value

        return property(read, slot.__set__)

    def decorate(kind: type[T]) -> type[T]:
        for name in names:
            setattr(kind, f"_stored_{name}", vars(kind)[name])
            setattr(kind, name, unpacking(vars(kind)[name]))
        return kind

    return decorate


def due(count: int) -> range:
    """The positions to pack when a list has grown to this length."""
    return range(count - 2 * PAGE, count - PAGE) if count % PAGE == 0 and count > PAGE else range(0)


def pack(views: Iterable[object], name: str, kind: type[BaseModel]) -> None:
    holders, texts = [], []
    for view in views:
        if type(value := getattr(view, f"_stored_{name}")) is kind:
            with contextlib.suppress(ValueError):  # what has no JSON form stays as it is
                texts.append(kind.__pydantic_serializer__.to_json(value))
                holders.append(view)
    page = Page(texts, kind.model_validate_json)
    page.compress()
    for index, view in enumerate(holders):
        setattr(view, name, Packed(page, index))
