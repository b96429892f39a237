import base64
import re

import pytest

from paperwire.reports.html_report import Report
from schemas.errors import PaperwireError


def test_text_stays_text(tmp_path):
    markup = "<script>alert(1)</script> $x^$"
    report = Report(markup, markup)
    report.add_table(markup, [markup], [[markup], [0.12345], [12345], [None]], markup)
    with report.add_plot(markup, markup, note=markup) as axes:
        axes.plot([0, 1], label=markup)
    report.write(tmp_path / "new" / "report.html")
    page = (tmp_path / "new" / "report.html").read_text(encoding="utf-8")
    svg = base64.b64decode(re.search('base64,([^"]+)', page)[1]).decode()
    assert "<script" not in page + svg
    assert "$x^$" in svg
    assert all(f"<td>{cell}</td>" in page for cell in ("0.123", "12,345", "–"))


def test_a_path_that_cannot_be_written_is_named(tmp_path):
    with pytest.raises(PaperwireError, match="Cannot write the report"):
        Report("A", "B").write(tmp_path)
