"""The one reader and writer of table files, with `DataFrame.attrs` kept."""

from dcfsim.tables.cells import MISSING as MISSING
from dcfsim.tables.cells import is_number as is_number
from dcfsim.tables.layout import place_name as place_name
from dcfsim.tables.reading import open_table as open_table
from dcfsim.tables.reading import read_table as read_table
from dcfsim.tables.table_file import TableFile as TableFile
from dcfsim.tables.writing import TableWriter as TableWriter
from dcfsim.tables.writing import is_parquet as is_parquet
from dcfsim.tables.writing import sidecar as sidecar
from dcfsim.tables.writing import write_table as write_table
