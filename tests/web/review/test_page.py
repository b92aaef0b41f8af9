"""The review page in headless Chromium. test_web_decisions.py has how it guards decisions."""

import csv
import json

import pytest
from kafka.admin import ConfigResource, ConfigResourceType
from playwright.sync_api import expect

from tests.support.pages import MARKS, PHONE, ROWS, TEXT, find, open_id, press, rest, shows
from tests.support.processes import wait_for
from tests.support.sites import REVIEW, SCORE, labeled
from tests.support.texts import harmless_words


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
    expect(page.locator(f"{ROWS} mark")).to_have_text(["🙂", "an idiot"])
    press(page, "t", "1", "u")
    *_, replaced, restored = site.reviews_of("journey")
    assert replaced.label == "normal"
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
        expect(page.get_by_role("status")).to_contain_text("Not saved: Kafka refused it")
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

    rest(page)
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
    page.get_by_label("A text to score").press_sequentially("🙂 you are an idiot")
    page.get_by_role("button", name="Score").click()
    expect(page.locator("#tried mark")).to_have_text(["idiot"])


def test_a_token_signs_in_and_names_the_reviewer(site, guarded, visit):
    site.flag("signed")
    page = visit(url=guarded.url)
    for token in (SCORE, REVIEW):
        page.get_by_label("Your review token").press_sequentially(token)
        page.keyboard.press("Enter")
        if token == SCORE:
            expect(page.get_by_text("That token may not review posts.")).to_be_visible()
    expect(page.get_by_label("Your name")).to_have_value("Zoë")
    find(page, "signed")
    expect(page.locator("#post .facts")).to_contain_text("signed")
    press(page, "1")
    assert [one.reviewer for one in site.reviews_of("signed")] == ["Zoë"]


@pytest.mark.parametrize("ending", ["sign out", "refusal"])
def test_no_post_stays_on_the_page_once_its_token_is_gone(site, guarded, visit, ending):
    site.flag("private", "a private idiot")
    page = visit(url=guarded.url)
    page.get_by_label("Your review token").press_sequentially(REVIEW + "\n")
    expect(page.locator("dialog[open]")).to_have_count(0)
    find(page, "private")
    shows(page, "#posts", "a private idiot")
    if ending == "sign out":
        page.get_by_role("button", name="Sign out").click()
    else:
        page.evaluate("sessionStorage.setItem('token', 'one-that-is-revoked')")
        expect(page.get_by_text("That token may not review posts.")).to_be_visible()
    expect(page.get_by_label("Your review token")).to_be_visible()
    assert "private" not in page.content()
    assert page.evaluate("sessionStorage.getItem('token')") is None


def test_filters_outlive_a_reload_and_back_and_the_open_post_fits_them(site, visit):
    site.flag("kept-worse", "an idiot kept", hate=0.8, extra={"author": "ana"})
    site.flag("kept-will", "an idiot kept", version=41, extra={"author": "will"})
    page = visit("kept author:will")
    page.get_by_label("Model version").select_option("41")
    for leave_and_return in (page.reload, lambda: (page.goto(f"{site.url}/docs"), page.go_back())):
        rest(page)  # or a claim that is under way could outlive this page
        leave_and_return()
        shows(page, "#counts", "1 found")
        shows(page, ROWS, "by will")
        expect(page.get_by_role("searchbox")).to_have_value("kept author:will")
        expect(page.get_by_label("Model version")).to_have_value("41")
        assert open_id(page) == "kept-will"


def test_the_try_box_shows_no_old_verdict_and_brings_the_new_one_into_view(site, visit):
    page = visit(url=f"{site.url}/#overview", **PHONE)
    box, held = page.get_by_label("A text to score"), []
    box.press_sequentially("you idiot")
    page.get_by_role("button", name="Score").click()
    expect(page.locator("#tried .badge")).to_be_in_viewport()
    page.route("**/v1/moderate", lambda route, _: held.append(route))
    box.press_sequentially(" is no nice thing to say")
    page.get_by_role("button", name="Score").click()
    expect(page.locator("#tried")).to_have_text("Scoring…")
    wait_for(lambda: page.wait_for_timeout(20) or held)[0].continue_()
    shows(page, "#tried", "no nice thing")


def test_a_post_says_how_long_it_is_and_stays_where_it_was_scrolled(site, visit):
    site.flag("tall", "you idiot" + "\n" * 41 + "I will find you")
    page = visit("tall", **PHONE)
    shows(page, ".length", "65 characters, 42 lines: there is more below.")
    press(page, *["PageDown"] * 8)
    shows(page, ".length", "there is more above.")
    press(page, "e")
    expect(page.locator(".cursor")).to_have_text("I")
    expect(page.locator(".word").last).to_be_in_viewport()


def test_the_next_post_opens_with_its_text_in_view(site, visit):
    fields = {f"field{number}": "value" for number in range(60)}
    site.flag("scrolled-1", "idiot scrolled", abuse=0.9, extra=fields)
    site.flag("scrolled-2", "idiot scrolled too", abuse=0.8, extra=fields)
    for options in (PHONE, {}):
        page = visit("scrolled", **options)
        page.locator("#post dt", has_text="field59").scroll_into_view_if_needed()
        expect(page.locator(TEXT)).not_to_be_in_viewport()
        press(page, "j")
        expect(page.locator(TEXT)).to_be_in_viewport()
        page.goto("about:blank")


def test_the_editor_keeps_a_flag_whole_and_its_arrows_follow_the_text(site, visit):
    england = "\U0001f3f4\U000e0067\U000e0062\U000e0065\U000e006e\U000e0067\U000e007f"
    site.flag("rtl", f"אתה 🇫🇷🇩🇪 {england} טיפש")
    page = visit("rtl")
    press(page, "e")
    expect(page.locator(".word")).to_have_text(["אתה", "🇫🇷", "🇩🇪", england, "טיפש"])
    before = page.locator(".cursor").bounding_box()["x"]
    press(page, "ArrowLeft")
    assert page.locator(".cursor").bounding_box()["x"] < before


def test_an_unscored_post_says_so_and_takes_a_label(site, visit):
    site.pipeline.send([json.dumps({"id": "padded", "text": "you idiot".ljust(100_001)}).encode()])
    page = visit("padded")
    shows(page, "#post .tags", "unscoredtext too long")
    press(page, "c", "2")
    assert [(one.label, one.learn) for one in site.reviews_of("padded")] == [("offensive", False)]


def test_the_openapi_page_sends_its_examples(site, visit):
    page = visit(url=f"{site.url}/docs")
    for number, words in enumerate(['"text": "idiot"', "summaryScore"]):
        page.get_by_role("button", name="Send").nth(number).click()
        expect(page.locator("pre").nth(number)).to_contain_text(words)


def test_a_category_that_only_a_version_names_is_shown_and_filtered_by(site, visit):
    site.flag("plot-1", categories={"insult": 0.1, "plot_spoilers": 0.8})
    page = visit()
    page.get_by_label("Category").select_option(label="plot spoilers")
    expect(page.locator(ROWS)).to_have_count(1)
    shows(page, "#post .meters", "plot spoilers80%")
    page.reload()
    expect(page.get_by_label("Category")).to_have_value("plot_spoilers")
