"""Loading a page in headless Chromium, with the browser's own networking off."""

import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

_FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    *("--host-resolver-rules=MAP * ~NOTFOUND", "--allow-file-access-from-files"),
    *("--enable-logging=stderr", "--dump-dom"),
]
# Reports hold no scripts, so a page around them does the measuring.
_FRAME = """<!doctype html><pre id="facts"></pre>
<iframe src="ADDRESS" width="360"></iframe><iframe src="ADDRESS" width="1200"></iframe>
<script>onload = () => {
  const pages = [...document.querySelectorAll("iframe")].map(frame => frame.contentDocument);
  const all = selector => [...pages[0].querySelectorAll(selector)];
  facts.textContent = JSON.stringify({
    overflow: pages.map(p => p.documentElement.scrollWidth - p.documentElement.clientWidth),
    pictures: all("img").map(image => image.naturalWidth > 0),
    links: all("[src], [href]").map(e => (e.getAttribute("href") ?? e.src).slice(0, 5)),
    tags: [...new Set(all("*").map(element => element.localName))],
    text: pages[0].body.innerText,
  });
  console.error("the console is heard");
};</script>"""


def load_page(page: Path, scratch: Path) -> dict:
    """Facts about the page, once it has loaded whole, silently and within a phone's width."""
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    assert program, "Install Chromium and put it on PATH."
    frame = scratch / "frame.html"
    frame.write_text(_FRAME.replace("ADDRESS", page.resolve().as_uri()))
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [program, *_FLAGS, *as_root, f"--user-data-dir={scratch / 'profile'}", frame.as_uri()]
    run = subprocess.run(command, capture_output=True, text=True, timeout=240, check=True)
    facts = json.loads(html.unescape(re.search(r'id="facts">(.*?)</pre>', run.stdout, re.S)[1]))
    console = [line for line in run.stderr.splitlines() if "CONSOLE" in line]
    assert ["the console is heard" in line for line in console] == [True], console
    assert facts["overflow"] == [0, 0]
    assert all(facts["pictures"])
    assert all(link.startswith(("data:", "#")) for link in facts["links"])
    return facts
