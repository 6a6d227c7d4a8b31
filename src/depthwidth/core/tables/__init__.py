"""Tables as people save them, and CSV that is safe to open in a spreadsheet."""

from depthwidth.core.tables.reading import read_matrix, read_table
from depthwidth.core.tables.table import MissingValue, Table
from depthwidth.core.tables.writing import format_csv, write_csv

__all__ = ["MissingValue", "Table", "format_csv", "read_matrix", "read_table", "write_csv"]
