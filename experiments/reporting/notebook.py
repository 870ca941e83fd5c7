"""Turns what results print in the terminal into HTML for a notebook."""

from html import escape
from typing import Any

from rich.console import Console
from rich.table import Table


class HtmlConsole(Console):
    """Collects each printed text as a paragraph, and each table as a table. All text is escaped."""

    def __init__(self) -> None:
        super().__init__(width=10_000, force_jupyter=False)  # so that no table is split
        self._blocks: list[str] = []

    @property
    def html(self) -> str:
        # The classes keep Jupyter from reading text between dollar signs as a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(self._blocks)}</div>'

    def print(self, *things: Any, style: Any = None, **layout: Any) -> None:
        for thing in things:
            if isinstance(thing, Table):
                head = _row("th", [column.header for column in thing.columns])
                rows = (_row("td", row) for row in zip(*(one.cells for one in thing.columns)))
                self._blocks.append(
                    f"<table><thead>{head}</thead><tbody>{''.join(rows)}</tbody></table>"
                )
            elif text := escape(str(thing).strip()):
                self._blocks.append(f"<p><b>{text}</b></p>" if style else f"<p>{text}</p>")

    def line(self, count: int = 1) -> None:
        pass


def _row(tag: str, cells: Any) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(str(cell))}</{tag}>' for cell in cells)}</tr>"
