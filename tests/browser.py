"""A headless Chromium page for the tests of the report and of the server."""

import shutil
from contextlib import contextmanager

import pytest

BEEPING_MICROPHONE = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]


@contextmanager
def chromium_page():
    """A script error, a blocked resource or a dialog on the page fails the test."""
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("needs Chromium on PATH")
    problems = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=BEEPING_MICROPHONE)
        page = browser.new_page()
        page.on("pageerror", problems.append)
        page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: "Policy" in line.text and problems.append(line.text))
        yield page
    assert problems == []
