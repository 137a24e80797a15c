"""Rosters as instructors bring them."""

import io

import openpyxl

CANVAS = """Student,ID,SIS User ID,SIS Login ID,Section,Lab 1 (101)
    Points Possible,,,,,10.00
"Lovelace, Ada",11,S001,ada,CS1,9
"O'Brien, Pat",12,S002,pobrien,CS1,8
"Student, Test",13,,8f3a9c0d1e2b,CS1,
"""


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()  # Its own first sheet stays empty.
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        sheet["A4"].number_format = "00000"
    book.save(file)
    return file.getvalue()
