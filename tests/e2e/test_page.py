"""The report and the live page in a real browser."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.e2e.programs import find
from tests.support import klog
from tests.support.command import DEMO_LOG, Exporter, execute
from tests.support.wrapping import saved

AGENT = '<img src=x onerror="document.title=1"></style>\x1b[31m/1'


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find("chromium"))


@pytest.fixture(params=["report", "live"])
def url(request, tmp_path):
    log = tmp_path / "a.log"
    log.write_bytes(saved(klog.started(), klog.slow_write(1), klog.slow_read(1, agent=AGENT)))
    if request.param == "report":
        (tmp_path / "a.html").write_text(execute("report", "--format", "html", log).stdout)
        yield (tmp_path / "a.html").as_uri()
    else:
        with Exporter("run", "--web.ui", log) as exporter:
            exporter.scrape()
            yield f"http://{exporter.address}/"


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        yield context.new_page()


def test_a_click_or_a_key_opens_a_waterfall_and_text_stays_text(page, url):
    complaints, requested = [], set()
    page.on("console", lambda message: complaints.append(message.text))
    page.on("request", lambda request: requested.add(request.url))
    page.goto(url)
    waterfall, marks = page.locator("article:visible"), page.locator("a.mark")
    expect(page.locator(".findings")).to_contain_text("etcd stalled once")
    expect(waterfall).to_have_count(0)

    marks.filter(has_text="PUT leases").click()  # the two requests lie on one spot
    expect(waterfall).to_contain_text("Txn call completed")
    waterfall.get_by_text("Close").click()
    expect(waterfall).to_have_count(0)

    marks.filter(has_text="GET pods").focus()
    page.keyboard.press("Enter")
    expect(waterfall).to_contain_text(AGENT.replace("\x1b", "\\x1b"))
    expect(page.locator("img")).to_have_count(0)
    assert (complaints, requested) == ([], {url})


def test_it_follows_the_colour_scheme_fits_the_window_and_prints_waterfalls(page, tmp_path):
    (tmp_path / "a.html").write_text(execute("report", "--format", "html", DEMO_LOG).stdout)
    page.goto((tmp_path / "a.html").as_uri())
    body = page.locator("body")

    expect(body).to_have_css("background-color", "rgb(255, 255, 255)")
    page.emulate_media(color_scheme="dark")
    expect(body).to_have_css("background-color", "rgb(18, 22, 28)")
    for width in (1280, 700):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.locator("html").evaluate("html => html.scrollWidth") == width
    page.emulate_media(media="print")
    expect(body).to_have_css("background-color", "rgb(255, 255, 255)")
    expect(page.locator("article:visible")).to_have_count(3)
