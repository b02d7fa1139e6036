"""The `completion` command."""

import click


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that completes commands, agents and runs.

    \b
    bash, in ~/.bashrc:  eval "$(amph-tui completion bash)"
    zsh, in ~/.zshrc:    eval "$(amph-tui completion zsh)"
    fish, once:          amph-tui completion fish > ~/.config/fish/completions/amph-tui.fish
    """
    from click.shell_completion import get_completion_class

    script = get_completion_class(shell)
    assert script is not None
    click.echo(script(click.get_current_context().find_root().command, {}, "amph-tui", "_AMPH_TUI_COMPLETE").source())
