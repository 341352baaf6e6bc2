"""A headless Chromium. These tests run with `./build.sh page`, which leaves its screenshots in build/page/."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from selenium import webdriver

from benchmarks import corpus

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    # No name resolves, so the page is tested offline.
    flags = ["--headless", "--window-size=1400,1000", "--disable-background-networking", "--disable-dev-shm-usage"]
    for flag in [*flags, "--host-resolver-rules=MAP * ~NOTFOUND", *["--no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    return corpus.unpack(tmp_path_factory.mktemp("corpus"))


@pytest.fixture
def visit(browser, tmp_path, request):
    """Opens the page of a model. The test fails if the browser logs an error or a refused request."""

    def open_page(model, *options):
        page = tmp_path / "report.html"
        command = [Path(sys.executable).with_name("primir"), "show", model, *options, "--html", "-o", page]
        result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        assert page.exists(), result.stderr
        browser.get(page.as_uri())
        return browser

    yield open_page
    (ROOT / "build/page").mkdir(parents=True, exist_ok=True)
    browser.save_screenshot(ROOT / f"build/page/{request.node.name}.png")
    assert browser.get_log("browser") == []
