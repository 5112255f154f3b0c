"""The text of a PDF in the browser's viewer can be observed and checked."""

import asyncio

from skfiy.surfaces.web import pdf, pdf_text
from tests.support.site import Reply

PDF_TYPE = {"Content-Type": "application/pdf"}
PAGE = """
<form method=post action=/receipt><button>Receipt</button></form>
<button onclick="fetch('/bill').then((r) => r.blob()).then((blob) => {
  const url = window.URL.createObjectURL(blob);
  window.open(url); window.URL.revokeObjectURL(url) })">Preview</button>
<embed src=/bill type=application/pdf>
"""


def pdf_of(*texts):
    """Writes a PDF with one line of text on each page."""
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    kids = " ".join(f"{3 + 2 * index} 0 R" for index in range(len(texts)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(texts)}>>"]
    for text in texts:
        stream = f"BT /F 12 Tf 20 100 Td ({text}) Tj ET"
        page = f"/Parent 2 0 R/MediaBox[0 0 400 200]/Contents {len(objects) + 2} 0 R"
        objects.append(f"<</Type/Page{page}/Resources{font}>>")
        objects.append(f"<</Length {len(stream)}>>stream\n{stream}\nendstream")
    body = "".join(f"{number} 0 obj{each} endobj\n" for number, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode()


def test_a_pdf_is_read_wherever_it_is_shown_and_never_requested_again(skfiy, site):
    site.pages["/"] = PAGE
    site.route("/bill", pdf_of("Invoice total 42", "Terms apply"), headers=PDF_TYPE)
    site.route("/broken", b"%PDF-1.4 and no more", headers=PDF_TYPE)
    site.routes["/receipt"] = lambda _: Reply(pdf_of("Paid with plum-7-tree"), 200, PDF_TYPE)
    with skfiy.begin(site.url, env={"SKFIY_PASSWORD": "plum-7-tree"}) as run:
        assert run("check --expect 'text=Invoice total 42'").status == "OBSERVED"
        assert "Terms apply" in run("observe").tree

        shown = run("act click --name Preview --expect 'text=Terms apply' --expect no-text=Paid")
        assert shown.status == "OBSERVED", shown
        assert run("observe --find terms").tree == 'document "PDF page 2"\n  text "Terms apply"'
        run("act close")

        assert "Paid with [password]" in run("act click --name Receipt").tree
        assert "secret" in run("observe --screenshot")["observation"]["withheld"]
        assert len(site.asked("/receipt")) == 1

        assert "it is damaged" in run("act navigate --url /broken").tree
        assert run("check --expect no-text=Error --timeout 0.1").status == "UNEXPECTED"


def test_reading_stops_at_the_limits_of_pages_and_time(monkeypatch):
    monkeypatch.setattr(pdf_text, "MAX_PAGES", 2)
    assert pdf_text.extract(pdf_of("a", "b", "c")) == (
        ["a", "b"],
        "only its first 2 pages were read",
    )
    monkeypatch.setattr(pdf, "READ_SECONDS", 0)
    assert "takes more than" in asyncio.run(pdf.read_pdf(pdf_of("a"))).problem
