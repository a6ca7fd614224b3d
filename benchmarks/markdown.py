"""Print results as the tables of docs/performance.md."""

from itertools import groupby


def print_tables(lines):
    """Lines with the same headings form a table. Each is printed as soon as it is known."""
    for headings, table in groupby(lines, key=list):
        print(f"\n| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
        for line in table:
            print(f"| {' | '.join(line.values())} |", flush=True)
