"""The `trust` command."""

from __future__ import annotations

from pathlib import Path

import click

from amph_tui.cli import consent
from amph_tui.cli.printing import print_output
from amph_tui.config.options import LaunchError


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path), default=".")
@click.option("--revoke", is_flag=True, help="Take the trust back.")
def trust(folder: Path, revoke: bool) -> None:
    """Let a folder's amph.toml and amph-rules.toml start MCP servers, set the model's address, and allow calls.

    It shows what they ask for, and asks first on a terminal. If that changes, it stops counting until you agree again.
    """
    from amph_tui.config import agreements
    from amph_tui.config.trust import ProjectPermissions

    permissions, streams = ProjectPermissions.of(folder), consent.standard_streams()
    try:
        if revoke:
            print_output(
                f"{folder} is no longer trusted." if agreements.revoke(folder) else f"{folder} was not trusted."
            )
            return
        if not permissions.requested:
            print_output(f"The files in {folder} ask for nothing that needs trust.")
            return
        print_output(permissions.describe())
        if not permissions.trusted and consent.can_ask(streams) and not consent.confirm("Trust this folder?", streams):
            raise click.exceptions.Exit(1)
        permissions.grant()
    except OSError as error:
        raise LaunchError(f"That could not be saved: {error}") from None
    print_output("Trusted, for as long as that stays the same.")
