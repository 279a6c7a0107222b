import json
import os
import re
import shutil
import subprocess

import pytest


@pytest.fixture
def chromium(tmp_path):
    """The document that headless Chromium builds from a page."""
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --dump-dom" + " --no-sandbox" * (os.geteuid() == 0)
    command = [program, *flags.split(), f"--user-data-dir={tmp_path / 'profile'}"]
    return lambda page: (
        subprocess.run([*command, page.as_uri()], capture_output=True, text=True, timeout=120).stdout
    )


def test_the_page_shows_a_campaign_and_keeps_its_text_as_text(campaigns, covfuzz, folder, chromium):
    (folder / "seed.calc").write_text("print 1; print 7;")
    target = "faulty_harness.py:faulty"
    result = campaigns.run(
        target, "seed.calc", "--only-seeds", "--runs", 1, "--jobs", 1, fault="raise_markup"
    )
    assert "\x1b" not in result["log"] + covfuzz("findings").stdout
    page = folder / ".covfuzz/report.html"
    assert "New in the last campaign (1)" in page.read_text()

    campaigns.run(target, "--time", "1.5s", "--jobs", 1, fault="raise_markup")
    document = chromium(page)
    assert "<title>covfuzz report</title>" in document
    assert "<script" not in document
    assert '&lt;script&gt;document.title = "ran"&lt;/script&gt; \\x1b[2J' in document
    assert "Found earlier (1)" in document
    assert "New in the last" not in document
    assert "<pre>print 7;\n</pre>" in document
    assert f"run {target} .covfuzz/faulty/findings/{result['findings'][0]['id']}/input.calc" in document
    assert document.count("<polyline") == 3
    assert not re.search(r"src=|<link|https?:", document)
    for link in re.findall(r'href="\./([^"]+)"', document):
        assert (page.parent / link).exists()


def test_what_was_not_reached_is_listed(covfuzz, folder):
    with (folder / "calc_harness.py").open("a") as harness:
        harness.write(
            "from covfuzz.feedback import tick\n"
            "calc.run = lambda text: tick('Passes', 'fold') or tick('stage', 'parsed') or run(text)\n"
            "calc.weights = {'subtract': 0}\n"
            "calc.checklists = lambda: {'Passes': ['fold', 'unroll']}\n"
        )
    (folder / "seed.calc").write_text("print 1;")
    covfuzz("fuzz", "calc_harness.py:calc", "seed.calc", "--runs", 1, "--jobs", 1)
    covfuzz("coverage", "calc_harness.py:calc")
    covfuzz("report", "-o", "page.html")
    page = (folder / "page.html").read_text()
    assert "Passes: 1 of 2</summary>\n<ul><li><code>unroll</code></ul>" in page
    assert "<code>product.multiply</code>" in page
    assert "<code>sum.subtract</code>" not in page
    assert "<code>statement.print</code>" not in page
    assert "calc_compiler.py" in page
    assert (folder / re.search(r'href="([^"]+)">coverage.py', page)[1]).exists()
    assert json.loads(covfuzz("status", "--json").stdout)["stages"] == {"parsed": 1}
