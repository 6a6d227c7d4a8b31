"""Tables as people save them, and CSV that is safe to open in a spreadsheet."""

from depthwidth.tables.reading import read_matrix, read_table
from depthwidth.tables.table import Table
from depthwidth.tables.writing import format_csv, write_csv

__all__ = ["Table", "format_csv", "read_matrix", "read_table", "write_csv"]
