"""Chromium, a web server on loopback, and checks that any of our pages must pass."""

import contextlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from tests.support.needs import need_program

PHONE = {"width": 390, "height": 800}
# Each text whose contrast is below WCAG AA's 4.5, and each mark of a chart below its 3. A canvas blends the colours.
_FAINT = """() => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  function luminance(colours) {
    for (const colour of ["#fff", ...colours]) { canvas.fillStyle = colour; canvas.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((v) => v / 255)
      .map((v) => (v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  }
  const behind = (node) => (node ? [...behind(node.parentElement), getComputedStyle(node).backgroundColor] : []);
  return [...document.querySelectorAll("body *")].filter((node) => node.checkVisibility()).flatMap((node) => {
    const style = getComputedStyle(node);
    const hasText = [...node.childNodes].some((child) => child.nodeType === 3 && child.data.trim());
    if (!hasText && !node.matches(".series")) return [];
    const colour = !hasText ? style.stroke : node.matches("text") ? style.fill : style.color;
    const [a, b] = [luminance(behind(node)), luminance([...behind(node), colour])];
    return Math.max(a / b, b / a) < (hasText ? 4.5 : 3) ? [node.outerHTML.slice(0, 100)] : [];
  });
}"""
# What is cut off or needs scrolling sideways, text that is drawn small, and text that wraps into a sliver.
_CRAMPED = """() => [...document.querySelectorAll("html, .scroll, svg text, .cause, td > div, code")]
  .filter((node) => node.checkVisibility()).filter((node) => {
    const { width, height } = node.getBoundingClientRect();
    if (node.matches("text")) return parseFloat(getComputedStyle(node).fontSize) * node.getScreenCTM().a < 11
      && !node.hasAttribute("transform");
    return node.matches("html, .scroll") ? node.scrollWidth > node.clientWidth : width < 150 && height > 45;
  }).map((node) => node.outerHTML.slice(0, 100))"""


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    program = need_program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Quiet, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def check_legible(page):
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate(_FAINT) == []
    page.set_viewport_size(PHONE)
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    assert page.evaluate(_CRAMPED) == []
