"""The review page in headless Chromium."""

import csv
import json

import pytest
from kafka.admin import ConfigResource, ConfigResourceType
from playwright.sync_api import expect, sync_playwright

from tests.processes import needs_program, wait_for
from tests.sites import REVIEW, SCORE, labeled
from tests.texts import harmless_words

expect.set_options(timeout=30_000)

TEXT, MARKS, ROWS = "#post .text", "#post mark", "#posts li"


@pytest.fixture(scope="module")
def browser():
    chromium = needs_program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


@pytest.fixture
def visit(browser, site):
    """Open the page in a browser of its own. No page may fail, or call any other server."""
    contexts, faults = [], []

    def open_page(search=None, reviewer=None, url=site.url, **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda one: "//127.0.0.1:" in one.url or faults.append(one.url))
        page.goto(url)
        if reviewer:
            page.get_by_label("Your name").fill(reviewer)
            page.keyboard.press("Enter")
        if search:
            find(page, search)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


def find(page, search):
    press(page, "/")
    page.keyboard.insert_text(search)
    press(page, "Enter")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        expect(page.locator("[aria-busy=true]")).to_have_count(0)


def test_a_sent_post_is_highlighted_reviewed_and_undone_without_a_mouse(site, visit):
    page = visit("journey", reviewer="Zoë")
    expect(page.locator("#post")).to_have_text("No post matches these filters.")
    text = "👨‍👩‍👧 🙂 you are an idiot"
    line = json.dumps({"id": "journey", "text": text, "author": "u17"})
    assert site.pipeline.command("send", "-", input=line.encode()).returncode == 0

    expect(page.locator(TEXT)).to_have_text(text)
    expect(page.locator(MARKS)).to_have_text(["idiot"])
    expect(page.locator(f"{ROWS} mark")).to_have_text(["idiot"])
    for fact in ("offensive", "insult", "individual", "mad, version 1", "u17"):
        expect(page.locator("#post")).to_contain_text(fact)

    press(page, "c")
    expect(page.get_by_role("status")).to_contain_text("saved as offensive.")
    expect(page.locator(ROWS)).to_have_count(0)
    press(page, "u")
    expect(page.locator(ROWS)).to_have_count(1)
    press(page, "e", "ArrowLeft", "Space", "ArrowLeft", "ArrowLeft", "ArrowLeft", "Space", "3")
    expect(page.get_by_role("status")).to_contain_text("saved as hate.")

    confirmed, undone, corrected = site.reviews_of("journey")
    assert (confirmed.label, confirmed.spans, confirmed.text) == ("offensive", None, text)
    assert (undone.label, corrected.label, corrected.reviewer) == (None, "hate", "Zoë")
    assert [text[start:end] for start, end in corrected.ranges()] == ["🙂", "an idiot"]

    page.get_by_label("State").select_option("reviewed")
    expect(page.locator(MARKS)).to_have_text(["🙂", "an idiot"])
    press(page, "1", "u")
    restored = site.reviews_of("journey")[-1]
    assert (restored.label, restored.spans) == ("hate", corrected.spans)


def test_hostile_markup_shows_as_text_and_exports_as_text(site, visit):
    markup = "<img src=x onerror=alert(1)><script>alert(2)</script></div>"
    text = f"=1+1 hostile {markup} \u202e\ud83d idiot &amp;"
    site.produce(site.pipeline.topic("flagged"), [labeled(markup, text, extra={markup: markup})])
    page = visit("hostile", reviewer=markup)
    expect(page.locator(MARKS)).to_have_text(["idiot"])
    assert page.locator(TEXT).evaluate("node => JSON.stringify(node.textContent)") == json.dumps(
        text, ensure_ascii=False
    ).replace("\ud83d", "\\ud83d")
    expect(page.locator("#post .facts")).to_contain_text(markup * 2)
    with page.expect_download() as download:
        page.get_by_text("Export CSV").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    assert row["text"] == "'" + text.replace("\ud83d", "\ufffd")

    press(page, "2")
    assert site.reviews_of(markup)[0].text == text
    page.get_by_label("State").select_option("reviewed")
    expect(page.locator("#post .notice")).to_contain_text(markup)
    assert page.locator("body img, body script").count() == 0


def test_a_decision_that_the_broker_rejects_is_not_shown_as_saved(site, visit):
    def limit_size(size):
        topic = ConfigResourceType.TOPIC, site.reviews_topic, {"max.message.bytes": str(size)}
        site.pipeline.admin.alter_configs([ConfigResource(*topic)])

    site.flag("rejected")
    page = visit("rejected")
    limit_size(100)
    try:
        site.flag("probe")  # to see when the new limit holds
        wait_for(lambda: site.decide(site.wait_for_post("probe", state="all"), None).status == 503)
        press(page, "c")
        expect(page.get_by_role("status")).to_contain_text("Not saved: Kafka did not ack it")
        expect(page.locator(ROWS)).to_have_count(1)
        assert site.reviews_of("rejected") == []
    finally:
        limit_size(2**23)
    wait_for(lambda: press(page, "c") or page.get_by_text("saved as offensive.").count())
    assert len(site.reviews_of("rejected")) == 1


def test_two_moderators_get_different_posts_and_see_each_other(site, visit):
    site.flag("pair-1", "first idiot of a pair", abuse=0.8)
    site.flag("pair-2", "second idiot of a pair", abuse=0.7)
    ana = visit("pair", reviewer="Ana")
    expect(ana.locator(TEXT)).to_contain_text("first")
    ben = visit("pair", reviewer="Ben")
    expect(ben.locator(TEXT)).to_contain_text("second")
    expect(ben.locator(ROWS).first).to_contain_text("Ana has it open")

    press(ben, "k", "c")
    expect(ben.locator("#post .notice")).to_contain_text("Ana has this post open.")
    expect(ben.get_by_role("status")).to_contain_text("Not saved: Ana has this post open")
    press(ben, "t", "1")
    expect(ana.locator("#post .notice.done")).to_contain_text("Ben saved it as normal")
    assert [one.reviewer for one in site.reviews_of("pair-1")] == ["Ben"]


def test_on_a_phone_a_long_post_opens_at_its_span_and_can_be_blurred_and_reviewed(site, visit):
    words = harmless_words(8000)
    site.flag("long", f"{'w' * 500} {words} you idiot {words} that idiot again")
    page = visit("long", viewport={"width": 360, "height": 740}, has_touch=True)
    first, second = page.locator(MARKS).first, page.locator(MARKS).last
    expect(first).to_be_in_viewport()
    expect(page.locator(f"{ROWS} mark")).to_have_text(["idiot"])
    page.get_by_role("button", name="Next span").tap()
    expect(second).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    page.get_by_label("Blur abuse").tap()
    expect(second).not_to_have_css("filter", "none")
    second.tap()
    expect(second).to_have_css("filter", "none")

    page.get_by_role("button", name="Correct spans").tap()
    page.locator(".marked").first.tap()
    page.get_by_role("button", name="Confirm offensive").tap()
    (saved,) = wait_for(lambda: site.reviews_of("long"))
    assert saved.ranges() == ((len(saved.text) - 11, len(saved.text) - 6),)


def test_the_overview_shows_the_pipeline_and_scores_a_text(site, visit):
    site.decide(site.flag("agreed", version=77), "offensive")
    site.pipeline.send([b'{"text": "a fine day"}', b"not JSON"])
    page = visit()
    press(page, "o")
    tiles = page.locator("#tiles")
    for words in ("1 invalid json", "Lag0posts", "Live modelversion 1", "Candidatenone"):
        expect(tiles).to_contain_text(words)
    expect(page.locator("#agreement tr", has_text="77")).to_contain_text("100.0% of 1")
    expect(page.get_by_role("img", name="Posts a minute")).to_be_visible()
    page.get_by_label("A text to score").fill("🙂 you are an idiot")
    page.get_by_role("button", name="Score").click()
    expect(page.locator("#tried mark")).to_have_text(["idiot"])


def test_a_token_signs_in_and_names_the_reviewer(site, guarded, visit):
    site.flag("signed")
    page = visit(url=guarded.url)
    for token in (SCORE, REVIEW):
        page.get_by_label("Your review token").fill(token)
        page.keyboard.press("Enter")
        if token == SCORE:
            expect(page.get_by_text("That token may not review posts.")).to_be_visible()
    expect(page.get_by_label("Your name")).to_have_value("Zoë")
    find(page, "signed")
    expect(page.locator("#post .facts")).to_contain_text("signed")
    press(page, "1")
    assert [one.reviewer for one in site.reviews_of("signed")] == ["Zoë"]


def test_the_openapi_page_sends_its_examples(site, visit):
    page = visit(url=f"{site.url}/docs")
    for number, words in enumerate(['"text": "idiot"', "summaryScore"]):
        page.get_by_role("button", name="Send").nth(number).click()
        expect(page.locator("pre").nth(number)).to_contain_text(words)
