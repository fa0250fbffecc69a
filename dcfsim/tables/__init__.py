"""The one reader and writer of table files, with `DataFrame.attrs` kept."""

from dcfsim.tables.cells import MISSING, is_number
from dcfsim.tables.layout import place_name
from dcfsim.tables.reading import open_table, read_table
from dcfsim.tables.table_file import TableFile
from dcfsim.tables.writing import FORMAT, TableWriter, is_parquet, sidecar, write_table

__all__ = [
    "FORMAT",
    "MISSING",
    "TableFile",
    "TableWriter",
    "is_number",
    "is_parquet",
    "open_table",
    "place_name",
    "read_table",
    "sidecar",
    "write_table",
]
