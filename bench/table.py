"""Markdown tables."""

from collections.abc import Iterable, Mapping


def print_table(title: str, rows: Iterable[Mapping[str, object]]) -> None:
    """Print each row as it comes. The first row's keys are the columns; a missing value is a dash."""
    columns: list[str] = []
    for row in rows:
        if not columns:
            columns = list(row)
            print(f"\n{title}\n", _line(columns), _line("---" for _ in columns), sep="\n")
        print(_line(row.get(column, "-") for column in columns), flush=True)


def _line(cells: Iterable[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"
