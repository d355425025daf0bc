import builtins
import json
from pathlib import Path

import pytest
from cases import audit, logistic, numeric
from msgspec.structs import replace
from pypdf import PdfReader

import auditor
from auditor.errors import OutputError
from auditor.record import Waiver
from auditor.report import formats, pdf


def test_page_one_settles_it(leaky_record, tmp_path):
    pages = [" ".join(page.extract_text().split()) for page in PdfReader(leaky_record.save(tmp_path / "a.pdf")).pages]
    assert 2 <= len(pages) <= 5
    for words in ("FAIL", leaky_record.headline, "No skill", "What to do next", *leaky_record.next_steps, "Signature"):
        assert words in pages[0]
    assert leaky_record.inputs[0].sha256 in "".join(pages[-2:])


def test_a_record_opens_whole_and_renders_the_same(leaky_record, tmp_path):
    loaded = auditor.load(leaky_record.save(tmp_path / "a.json"))
    assert loaded == leaky_record
    assert formats.render(loaded, "html") == formats.render(leaky_record, "html")


@pytest.mark.parametrize("stored", sorted(Path(__file__).parent.glob("schema-*.json")), ids=lambda path: path.name)
def test_records_of_released_schemas_open_whole(stored):
    def holds(new, old):
        if isinstance(old, dict):
            return all(holds(new[key], value) for key, value in old.items())
        return len(new) == len(old) and all(map(holds, new, old)) if isinstance(old, list) else new == old

    record = auditor.load(stored)
    assert holds(json.loads(formats.render(record, "json")), json.loads(stored.read_text(encoding="utf-8")))
    assert record.inputs[0].sha256.encode() in formats.render(record, "html")


def test_a_record_holds_no_rows():
    X, y = numeric()
    X["age"] += 0.0123456
    assert b"123456" not in formats.render(audit(logistic().fit(X, y), X, y, "auc=0.8"), "json")


def test_users_text_stays_text(tmp_path):
    X, y = numeric()
    hostile = '<script>alert(1)</script><img src="file:///x"> a$_$b {{ 7*7 }}'
    y = y.map({0: "no", 1: hostile}).rename("<b>outcome")
    record = audit(logistic().fit(X, y), X, y, "accuracy=0.99")
    page = formats.render(record, "html").decode()
    assert "&lt;script&gt;" in page
    assert "<script" not in page and "<b>outcome" not in page and 'src="file' not in page
    assert "<script>" in PdfReader(record.save(tmp_path / "a.pdf")).pages[0].extract_text()
    assert "<script" not in record._repr_html_()


def test_the_pdf_reads_no_local_file(tmp_path):
    (tmp_path / "secret.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"><text y="20">SECRET</text></svg>')
    (tmp_path / "a.pdf").write_bytes(pdf.render(f'<p>shown</p><img src="{(tmp_path / "secret.svg").as_uri()}">', b"{}"))
    assert PdfReader(tmp_path / "a.pdf").pages[0].extract_text().strip() == "shown"


def test_a_failed_write_leaves_earlier_reports_whole(leaky_record, tmp_path, monkeypatch):
    paths = formats.paths_in(tmp_path, ["json", "html"])
    for path in paths.values():
        path.write_text("earlier")
    write = Path.write_bytes

    def fill_disk(path, content):
        write(path, content[:50])
        if content.lstrip().startswith(b"<"):
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_disk)
    with pytest.raises(OutputError, match="No space"):
        formats.write_files(dict.fromkeys(paths.values(), leaky_record))
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "audit.json": "earlier",
        "audit.html": "earlier",
    }


def test_without_pango_the_rest_is_still_written(folder, cli, monkeypatch):
    real_import = builtins.__import__

    def import_without_pango(name, *arguments, **options):
        if name == "weasyprint":
            print("noise on standard output")
            raise OSError("cannot load library 'libpango-1.0-0'")
        return real_import(name, *arguments, **options)

    monkeypatch.setattr(builtins, "__import__", import_without_pango)
    code, out, errors = cli("audit", "claim.toml")
    assert code == 3
    assert sorted(path.name for path in (folder / "audit").iterdir()) == ["audit.html", "audit.json"]
    assert "apt install libpango" in errors
    assert "noise" not in out


@pytest.mark.parametrize("waivers", [0, 2])
def test_page_one_holds_a_crowded_verdict(leaky_record, tmp_path, waivers):
    waiver = Waiver(check="test-size", reason="More rows arrive in spring. " * 4, owner="Risk committee")
    points = leaky_record.overview.points
    crowded = replace(
        leaky_record,
        headline=leaky_record.headline.replace("With", "With visits left out, each subject kept to one fold and"),
        reason=leaky_record.reason * 2,
        overview=replace(leaky_record.overview, points=[*points[:2], *points[1:2] * 2, points[2]]),
        findings=[
            replace(each, waiver=waiver) if each.check in ("event-budget", "test-size")[:waivers] else each
            for each in leaky_record.findings
        ],
    )
    assert "Signature" in PdfReader(crowded.save(tmp_path / "a.pdf")).pages[0].extract_text()
