"""The review page saves what each moderator meant, and nothing else."""

import random
import time
from itertools import count

import pytest
from playwright.sync_api import expect

from benchmarks.audit import records
from madstream.messages.review import Review
from tests.support.pages import MARKS, ROWS, STATUS, TEXT, find, open_id, press, rest, shows
from tests.support.processes import wait_for
from tests.support.sites import labeled, review

HIDE = "hidden => Object.defineProperty(document, 'hidden', {value: hidden, configurable: true})"
DECISION = "**/decision"


def flag_several(site, word, posts, worst=0.8, first=0):
    """Each is milder than the one before."""
    names = [f"{word}-{number}" for number in range(first, first + posts)]
    values = [labeled(name, f"{word} idiot", worst - n / 100) for n, name in enumerate(names)]
    site.produce(site.pipeline.topic("flagged"), values, partition=0)
    site.wait_for_post(names[-1])
    return names


def history(site, name):
    return [(one.reviewer, one.label) for one in site.reviews_of(name)]


def test_a_name_can_be_typed_and_left_and_its_keys_decide_nothing(site, visit):
    site.flag("named")
    page = visit("named")
    page.get_by_label("Your name").click()
    page.keyboard.type("Cj 123", delay=20)
    press(page, "Tab")
    expect(page.get_by_label("Your name")).not_to_be_focused()
    page.get_by_label("Your name").click()
    for _ in range(2):
        page.keyboard.press("Enter", delay=50)
    assert history(site, "named") == []
    press(page, "3")
    assert history(site, "named") == [("Cj 123", "hate")]


@pytest.mark.parametrize("refreshes", [False, True])
def test_replacing_a_decision_that_came_between_takes_a_step_of_its_own(site, visit, refreshes):
    site.flag(name := f"away{refreshes}")
    ana = visit(name, reviewer="Ana")
    ana.evaluate(HIDE, True)
    ben = visit(name, reviewer="Ben")
    ben.locator(ROWS).click()
    press(ben, "t", "1")
    ben.goto("about:blank")
    if refreshes:
        ana.evaluate(HIDE, False)
        shows(ana, "#post .notice.done", "Ben saved it as normal")
        expect(ana.get_by_text("has this post open")).to_have_count(0)
    for _ in range(2):
        press(ana, "3")
        shows(ana, STATUS, "Not saved: Ben has")
    assert history(site, name) == [("Ben", "normal")]
    press(ana, "t", "3")
    assert history(site, name) == [("Ben", "normal"), ("Ana", "hate")]


@pytest.mark.parametrize("gap", [250, 400])
def test_a_key_pressed_twice_decides_one_post(site, visit, gap):
    page = visit()
    page.evaluate("times = []; addEventListener('keydown', () => times.push(performance.now()))")
    for attempt in count():  # until a busy machine has not stretched the gap
        names = flag_several(site, word := f"twice{gap}x{attempt}", 2)
        find(page, word)
        page.keyboard.press("c")
        page.wait_for_timeout(gap - 20)
        page.keyboard.press("c")
        if page.evaluate("times.at(-1) - times.at(-2)") < gap + 50:
            break
    rest(page)
    assert [len(history(site, name)) for name in names] == [1, 0]


def test_only_a_post_that_was_open_counts_as_skipped(site, visit):
    mild = flag_several(site, "skip", 4, worst=0.6)
    page = visit("skip")
    worse = flag_several(site, "skip", 2, worst=0.9, first=4)
    expect(page.locator(ROWS)).to_have_count(6)
    press(page, "j")
    served = []
    for _ in range(6):
        served.append(open_id(page))
        press(page, "c")
    assert served == [mild[1], *worse, *mild[2:], mild[0]]


def test_a_lost_answer_reads_as_unknown_and_corrects_itself(site, visit):
    older, newer = flag_several(site, "unsure", 2)
    page = visit("unsure", reviewer="Ana")
    press(page, "2")
    page.evaluate(HIDE, True)
    page.route(DECISION, lambda route: (route.fetch(), route.abort()))
    press(page, "3")
    page.unroute(DECISION)
    for _ in range(2):
        shows(page, STATUS, f"Unknown whether Post \u2068{newer}\u2069 was saved as hate")
        press(page, "u")
    page.evaluate(HIDE, False)
    shows(page, "#status.saved", f"{newer}\u2069 saved as hate.")
    press(page, "u")
    assert history(site, older) == [("Ana", "offensive")]
    assert history(site, newer) == [("Ana", "hate"), ("Ana", None)]


def test_a_decision_that_never_arrived_is_named_and_shields_the_one_before(site, visit):
    older, newer = flag_several(site, "astray", 2)
    page = visit("astray", reviewer="Ana")
    press(page, "2")
    page.route(DECISION, lambda route: route.abort(), times=1)
    press(page, "3")
    page.evaluate("now => { Date.now = () => now }", page.evaluate("Date.now()") + 60_000)
    shows(page, STATUS, f"Not saved: it did not arrive (Post \u2068{newer}")
    press(page, "u")
    assert (history(site, older), history(site, newer)) == ([("Ana", "offensive")], [])


def test_undo_puts_back_anothers_decision_under_their_name_and_goes_no_further(site, visit):
    older, name = flag_several(site, "undo", 2)
    ana = visit("undo", reviewer="Ana")
    press(ana, "2", "2")
    card = site.wait_for_post(name, state="reviewed")
    ana.goto(f"{site.url}/#overview")
    wait_for(lambda: site.decide(card, "normal", Madstream_Reviewer="Ben").status == 200)
    press(ana, "q")
    ana.get_by_label("State").select_option("reviewed")
    shows(ana, "#post .notice.done", "Ben saved it as normal")
    press(ana, "t", "3", "u")
    shows(ana, "#post .notice.done", "Ben saved it as normal (put back by Ana)")
    for _ in range(2):
        press(ana, "u")
        shows(ana, STATUS, "Not undone")
    assert history(site, name)[1:] == [("Ben", "normal"), ("Ana", "hate"), ("Ben", "normal")]
    assert (site.reviews_of(name)[-1].restored_by, len(history(site, older))) == ("Ana", 1)


def test_enter_does_what_the_button_with_the_focus_says(site, visit):
    names = flag_several(site, "enter", 4)
    page = visit("enter")
    page.get_by_role("button", name="Skip").click()
    press(page, "Enter", "Enter")
    assert open_id(page) == names[3]
    press(page, "1")
    page.get_by_role("button", name="Undo").click()
    press(page, "Enter", "Enter")
    assert [[label for _, label in history(site, n)] for n in names] == [
        [],
        [],
        [],
        ["normal", None],
    ]


def test_enter_in_the_editor_keeps_the_label_that_stands(site, visit):
    site.decide(site.flag("relabelled"), "hate")
    page = visit("relabelled")
    page.get_by_label("State").select_option("reviewed")
    page.locator(TEXT).click()
    press(page, "t", "e", "ArrowLeft", "Space", "Enter")
    last = site.reviews_of("relabelled")[-1]
    assert (last.label, last.ranges()) == ("hate", ((8, 16),))


def test_span_edits_outlast_every_way_of_leaving_and_anothers_decision(site, visit):
    name, other = flag_several(site, "edits", 2)
    ana = visit("edits", reviewer="Ana")
    press(ana, "e", "ArrowLeft", "Space", "j", "e", "u")
    ana.locator(ROWS).last.click()
    shows(ana, STATUS, "Your span edits are not saved")
    site.produce(site.reviews_topic, [review(name, "normal", time.time(), "edits idiot")])
    shows(ana, "#post .notice.done", "other saved it as normal")
    expect(ana.locator(".marked")).to_have_text(["edits", "idiot"])
    press(ana, "t", "c")
    shows(ana, STATUS, "choose offensive or hate")
    press(ana, "3")
    assert site.reviews_of(name)[-1].ranges() == ((0, 11),)
    assert open_id(ana) == other


def test_a_sample_that_is_flagged_later_shows_its_new_verdict(site, visit):
    site.produce(site.pipeline.topic("labeled"), [labeled("later", abuse=0.4)])
    page = visit("later")
    shows(page, "#post", "unflagged sample")
    site.produce(site.pipeline.topic("flagged"), [labeled("later", version=2)])
    expect(page.locator(MARKS)).to_have_text(["idiot"])
    expect(page.get_by_text("unflagged sample")).to_have_count(0)


def test_among_the_reviewed_j_goes_on_from_where_a_changed_post_stood(site, visit):
    names = flag_several(site, "order", 4)
    for name in reversed(names):
        site.decide(site.wait_for_post(name), "offensive")
    page = visit("order")
    page.get_by_label("State").select_option("reviewed")
    page.locator(TEXT).click()
    press(page, "j", "j", "t", "3", "j")
    assert open_id(page) == names[3]


def test_after_two_moderators_random_keys_the_topic_the_store_and_both_screens_agree(site, visit):
    names, rng = flag_several(site, "random", 6), random.Random(0)
    pages = {name: visit("random", reviewer=name) for name in ("Ana", "Ben")}
    for page in pages.values():
        page.get_by_label("State").select_option("all")
        page.locator("#posts").focus()
    keys = [*"jjkkcc123uutte", "Enter", "Space", "ArrowLeft", "Escape"]
    for _ in range(200):
        page = pages[rng.choice(list(pages))]
        page.keyboard.press(rng.choice(keys))
        page.wait_for_timeout(rng.choice([0, 10, 40, 120]))
    for page in pages.values():
        press(page, "Escape")

    written = [Review.decode(r.value) for r in records(site.pipeline.settings, site.reviews_topic)]
    ours = sorted((one for one in written if one.id in names), key=lambda one: one.time)
    assert {"Ana", "Ben"} == {one.reviewer for one in ours}
    assert len(ours) > 10
    on_topic = dict.fromkeys(names) | {
        one.id: one.label and (one.label, one.reviewer) for one in ours
    }
    cards = site.view(search="random", state="all")["posts"]
    assert on_topic == {
        card["id"]: card["decision"] and (card["decision"]["label"], card["decision"]["reviewer"])
        for card in cards
    }
    for page in pages.values():
        for card in cards:
            standing = on_topic[card["id"]]
            shown = page.locator(f"#post-{card['key']} .decided")
            expect(shown).to_have_text(["→ {} {}".format(*standing)] if standing else [])
        standing = on_topic[open_id(page)]
        expected = ["{1} saved it as {0}".format(*standing)] if standing else []
        expect(page.locator("#post .notice.done")).to_contain_text(expected)
