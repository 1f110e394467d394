"""Write the synthetic samples again. It needs xlwt and odfpy, and R with haven."""

import subprocess
from datetime import date
from pathlib import Path

import pandas as pd
import xlwt

HERE = Path(__file__).parent
ROWS = [
    ("x", "s", "day"),
    (1 / 3, "a", date(2024, 2, 29)),
    (None, "é", date(1999, 12, 31)),
    (2.5e-12, "a", date(2024, 3, 1)),
]
SAS = """
x <- c(1 / 3, NA, 2.5e-12)
day <- as.Date(c("2024-02-29", "1999-12-31", "2024-03-01"))
haven::write_sas(data.frame(x, s = c("a", "\\u00e9", "a"), day), "synthetic.sas7bdat")
"""

book = xlwt.Workbook()
sheet = book.add_sheet("data")
for line, row in enumerate(ROWS):
    for column, cell in enumerate(row):
        shown = "yyyy-mm-dd" if isinstance(cell, date) else "general"
        sheet.write(line, column, cell, xlwt.easyxf(num_format_str=shown))
book.save(HERE / "synthetic.xls")
pd.DataFrame(ROWS[1:], columns=ROWS[0]).to_excel(HERE / "synthetic.ods", engine="odf", index=False)
subprocess.run(["Rscript", "-e", SAS], cwd=HERE, check=True)
