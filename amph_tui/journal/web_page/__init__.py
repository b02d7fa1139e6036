"""A run as one web page that needs no network and has no script."""

from amph_tui.journal.web_page.page import export_html

__all__ = ["export_html"]
