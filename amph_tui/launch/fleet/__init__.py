"""Entry points for processes of release 0.1.0. Each hands over to its successor in `amph_tui.fleet`."""
