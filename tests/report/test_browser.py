import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)


@pytest.mark.skipif(CHROMIUM is None and not os.environ.get("CI"), reason="Chromium is not on the PATH")
@pytest.mark.parametrize("width", [1280, 360], ids=["desktop", "phone"])
def test_the_html_reads_well(leaky_record, tmp_path, width):
    path, requests = leaky_record.save(tmp_path / "audit.html"), []
    assert path.stat().st_size < 500_000
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page(viewport={"width": width, "height": 740})
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.inner_text("h1").startswith("FAIL")
        headline = page.locator(".headline").bounding_box()
        assert headline["y"] + headline["height"] < 740
        # A chart that had to shrink far would have text too small to read.
        scales = page.evaluate("[...document.images].map(image => image.width / image.naturalWidth)")
        assert scales
        assert all(0.9 < scale < 1.6 for scale in scales)
