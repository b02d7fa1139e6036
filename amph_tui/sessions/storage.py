"""Opening the user's store, and reporting its errors as launch errors."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from amph_tui.config.folders import data_folder
from amph_tui.config.options import LaunchError

if TYPE_CHECKING:
    from amph_tui.journal.store import Store


def open_user_store() -> Store:
    """Open PostgreSQL if `AMPH_DATABASE_URL` is set, and otherwise SQLite in the data folder."""
    from amph_tui.journal.store import open_store

    return open_store(data_folder(), os.environ.get("AMPH_DATABASE_URL") or None)


@contextmanager
def translate_store_errors() -> Iterator[None]:
    from amph_tui.journal.store import StoreError

    try:
        yield
    except StoreError as error:
        raise LaunchError(str(error)) from error
