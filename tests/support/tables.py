"""Files in the formats that are not text."""

import openpyxl
import pyarrow
import pyarrow.parquet


def write_rows(path, rows=(["id", "text"], [1, "you are an idiot"]), **other_sheets):
    """Write a workbook or a Parquet file, by the extension. The first row is the header."""
    if path.suffix == ".parquet":
        names, *cells = rows
        columns = {name: [row[n] for row in cells] for n, name in enumerate(names)}
        pyarrow.parquet.write_table(pyarrow.table(columns), path)
        return path
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, sheet_rows in (other_sheets | {"Posts": rows}).items():
        sheet = book.create_sheet(title)
        for row in sheet_rows:
            sheet.append(row)
    book.save(path)
    return path
