"""The one reader and writer of table files: Parquet and CSV, with `DataFrame.attrs` kept."""

from dcfsim.tables.formats import FORMAT, is_parquet, sidecar
from dcfsim.tables.reading import read_table
from dcfsim.tables.writing import TableWriter, write_table

__all__ = ["FORMAT", "TableWriter", "is_parquet", "read_table", "sidecar", "write_table"]
