"""CSV files and workbooks, as spreadsheets and databases save them."""

import csv
import datetime
import io
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from schemas.formats import read_records, workbook_limits
from schemas.formats.spreadsheet import encode_csv_rows


@pytest.fixture
def rows(samples):
    return list(csv.reader(io.StringIO((samples / "table.csv").read_text(encoding="utf-8"))))


def encode_csv(rows, delimiter=","):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows(rows)
    return file.getvalue()


def encode_xlsx(*sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_delimiter_title_row_empty_rows_and_header_case_are_ignored(samples, read, rows, delimiter):
    decorated = [
        ["Reading list, 2024"],
        [],
        [name.upper() for name in rows[0]],
        rows[1],
        [""] * 10,
        *rows[2:],
    ]
    assert read("list.csv", encode_csv(decorated, delimiter)) == list(read_records(samples / "table.csv"))


def test_concatenated_files(samples, read, rows):
    assert read("list.csv", ("\ufeff" + encode_csv(rows)) * 2) == 2 * list(
        read_records(samples / "table.csv")
    )


def test_a_workbook_with_typed_cells_and_a_cover_sheet(samples, read, rows):
    for row in rows[1:]:
        row[0], row[5], row[7] = int(row[0]), datetime.date.fromisoformat(row[5]), float(row[7])
    book = encode_xlsx([["About this list"]], [[], ["Reading list"], *rows])
    assert read("list.xlsx", book) == list(read_records(samples / "table.csv"))


@pytest.mark.parametrize("name", ["table.xls", "table.ods"])
def test_other_workbooks_with_typed_cells_and_a_cover_sheet(samples, name):
    """xlwt and odfpy wrote these. The ods is padded with empty cells to a sheet's full size."""
    assert list(read_records(samples / name)) == list(read_records(samples / "table.csv"))


def test_distant_cell_in_xlsx_is_refused_unless_it_is_empty(read):
    def read_workbook():
        book.save(file := io.BytesIO())
        return read("a.xlsx", file.getvalue())

    book = openpyxl.Workbook()
    book.active["A1"], book.active["A2"] = "title", "Routing"
    book.active["CV50000"].number_format = "0.00"
    assert [paper.title for paper in read_workbook()] == ["Routing"]
    book.active["CV50000"] = "x"
    (rejected,) = read_workbook()
    assert "row 50,000 and column 100, over the limit" in rejected.detail


def test_distant_cell_in_ods_is_refused(samples, read):
    cells = (
        b'<table:table-cell table:number-columns-repeated="9"/><table:table-cell office:value-type="string"/>'
    )
    row = b"<table:table-row>" + cells + b"</table:table-row></table:table>"
    with zipfile.ZipFile(samples / "table.ods") as book, zipfile.ZipFile(file := io.BytesIO(), "w") as copy:
        for name in book.namelist():
            copy.writestr(name, book.read(name).replace(b"</table:table>", row, 1))
    (rejected,) = read("a.ods", file.getvalue())
    assert "row 1,048,577 and column 10, over the limit" in rejected.detail


def replace_in_archive(content, replacements):
    output = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(content)) as archive,
        zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as copy,
    ):
        for name in archive.namelist():
            part = archive.read(name)
            for old, new in replacements.items():
                part = part.replace(old, new)
            copy.writestr(name, part)
    return output.getvalue()


def test_long_shared_string_in_many_xlsx_cells_is_refused(read):
    cells = '<row><c t="s"><v>0</v></c></row>' * 5000
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", f"<worksheet><sheetData>{cells}</sheetData></worksheet>")
        archive.writestr("xl/sharedStrings.xml", f"<sst><si><t>{'x' * 2**20}</t></si></sst>")
    (rejected,) = read("a.xlsx", output.getvalue())
    assert "limit of 67,108,864 characters" in rejected.detail


@pytest.mark.parametrize(
    ("repeats", "text"),
    [(5000, b"x" * 2**20), (1, b'<text:s text:c="2000000000"/>')],
    ids=["cells", "spaces"],
)
def test_repeated_text_in_ods_is_refused(samples, read, repeats, text):
    cell = (
        b'<table:table-cell table:number-columns-repeated="%d" office:value-type="string"><text:p>%s</text:p>'
    )
    row = b"<table:table-row>" + cell % (repeats, text) + b"</table:table-cell></table:table-row>"
    content = replace_in_archive(
        (samples / "table.ods").read_bytes(), {b"</table:table>": row + b"</table:table>"}
    )
    (rejected,) = read("a.ods", content)
    assert "limit of 67,108,864 characters" in rejected.detail


def test_text_limit_applies_to_xls(samples, monkeypatch):
    monkeypatch.setattr(workbook_limits, "MIN_EXPANSION_LIMIT", 100)
    monkeypatch.setattr(workbook_limits, "MAX_TEXT_LENGTH", 100)
    (rejected,) = read_records(samples / "table.xls")
    assert "limit of 100 characters" in rejected.detail


def test_archive_that_decompresses_beyond_the_limit_is_refused(read):
    content = replace_in_archive(encode_xlsx([["title"], ["Routing"]]), {b"Routing": b"x" * 65 * 2**20})
    (rejected,) = read("a.xlsx", content)
    assert "decompresses to more than the limit of 64 MiB" in rejected.detail


def test_cell_limit_applies_to_a_full_sheet(read, monkeypatch):
    monkeypatch.setattr(workbook_limits, "MAX_CELLS", 5)
    (rejected,) = read("a.xlsx", encode_xlsx([["title", "year"], ["Routing", 2020], ["Caching", 2021]]))
    assert "row 3 and column 2, over the limit of 5 cells" in rejected.detail


@pytest.mark.parametrize(
    "last_row", ["Total,,19", ",Grand total:,1 234", "Total (2 papers)", "```", "---,---,---", ",,-"]
)
def test_total_and_markup_rows_are_skipped(read, last_row):
    assert [paper.title for paper in read("a.csv", f"title,abstract,cites\nRouting,,19\n{last_row}\n")] == [
        "Routing"
    ]


def test_year_in_scientific_notation(read):
    assert read("a.csv", "title,year\nRouting,2.021E+03\n")[0].published == "2021"


def test_paper_whose_title_starts_with_total_is_kept(read):
    papers = read("a.csv", "title,abstract,year\nTotal variation,,2020\nTotal,On sums.,2021\n")
    assert [paper.title for paper in papers] == ["Total variation", "Total"]


@pytest.mark.parametrize("funding_cells", ["", "a,", "a,b,", "a,b,c,d,"])
def test_scopus_rows_with_any_number_of_funding_cells(read, funding_cells):
    header = "Title,Funding Text 1,Funding Text 2,Publisher,EID"
    (paper,) = read("a.csv", f"{header}\nRouting,{funding_cells}Acme,2-s2.0-85\n")
    assert (paper.id, paper.extra["publisher"]) == ("2-s2.0-85", "Acme")


def test_fields_by_row_with_a_preamble_and_several_values(read):
    record = 'TITLE,%s\nAUTHOR NAMES,Ames A.,Berg B.\nAUTHOR KEYWORDS,"a, b",c\nABSTRACT,Text.\n\n'
    papers = read("a.csv", '"SEARCH QUERY","graphs"\n\n' + record % "Routing" + record % "Caching")
    assert [paper.title for paper in papers] == ["Routing", "Caching"]
    assert papers[1].authors == ["A. Ames", "B. Berg"]
    assert papers[1].keywords == ["a, b", "c"]


def test_table_with_a_column_per_paper_is_refused(read):
    (rejected,) = read("a.csv", "Title,Routing,Caching\nAbstract,One.,Two.\nYear,2020,2021\n")
    assert "transpose" in rejected.detail


def test_table_with_ovid_tags(read):
    (paper,) = read("a.csv", 'UI,TI,AU,SO,YR,DO\n7,Routing,"Ames A; Berg BC",Mail. 4(2):1-9,2021,10.5555/1\n')
    assert (paper.id, paper.venue, paper.published) == ("10.5555/1", "Mail", "2021")
    assert paper.authors == ["A Ames", "BC Berg"]


def test_row_numbers_match_excel(read):
    paper, rejected = read(
        "list.xlsx", encode_xlsx([[], [None, "Title", "Year"], [None, "Routing"], [None, "", 2020]])
    )
    assert (paper.title, rejected.place[-5:]) == ("Routing", "row 4")


def test_date_order_comes_from_an_unambiguous_date_or_the_option(read):
    text = "title,date\nRouting,01/02/2024\n"
    assert read("a.csv", text + "Caching,02/13/2024\n")[0].published == "2024-01-02"
    assert read("a.csv", text, date_order="dmy")[0].published == "2024-02-01"
    assert "--date-order" in read("a.csv", text)[0].detail


def test_unbalanced_quote_or_extra_delimiter_rejects_one_row(read):
    records = read("a.csv", 'title,year\n"Routing,2020\nCaching,2021\nSorting, fast,2022\nHashing,2023\n')
    assert [getattr(record, "title", None) or record.place[-5:] for record in records] == [
        "row 2",
        "Caching",
        "row 4",
        "Hashing",
    ]


def test_lists_that_pandas_saved_in_cells(read):
    (paper,) = read("a.csv", encode_csv([["title", "keywords"], ["Routing", ["a, b", "Bayes' rule"]]]))
    assert paper.keywords == ["a, b", "Bayes' rule"]


def test_table_without_known_columns_is_rejected_with_its_header(read):
    (rejected,) = read("a.csv", "heading,when\nRouting,2020\n")
    assert "heading, when" in rejected.detail
    assert "--field title=" in rejected.detail


@given(st.lists(st.text('=+-@\t\r\n ";,a1', max_size=8), min_size=2, max_size=4))
def test_no_written_cell_is_a_formula(cells):
    written = encode_csv_rows([cells]).decode()
    assert len(next(csv.reader(io.StringIO(written, newline="")))) == len(cells)
    for delimiter in ",;":
        for row in csv.reader(io.StringIO(written, newline=""), delimiter=delimiter):
            assert not any(cell.startswith(("=", "+", "-", "@")) for cell in row)
