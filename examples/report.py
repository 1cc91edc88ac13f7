"""Writes the page for the model of credit.py, and has Chromium draw docs/report.png from it."""

import shutil
from pathlib import Path

from credit import X_test, X_train, model, y_test, y_train
from playwright.sync_api import sync_playwright

import leanon

report = leanon.explain(model, X_test, y_test.rename("bad loan"), train=(X_train, y_train))

with sync_playwright() as driver:
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
    page = browser.new_page(viewport={"width": 1020, "height": 1240})
    page.set_content(report.to_html())
    page.locator("summary").first.click()
    page.screenshot(path=Path(__file__).parents[1] / "docs" / "report.png")
