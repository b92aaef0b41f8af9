"""Use the review page as a moderator does, with real keys."""

from playwright.sync_api import expect

expect.set_options(timeout=30_000)

TEXT, MARKS, ROWS, STATUS = "#post .text", "#post mark", "#posts li", "#status"
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True}


def rest(page):
    expect(page.locator("[aria-busy=true]")).to_have_count(0)


def press(page, *keys):
    for key in keys:
        rest(page)
        page.keyboard.press(key, delay=15)
    rest(page)


def find(page, search):
    page.keyboard.press("/")
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type(search, delay=5)
    page.keyboard.press("Enter")
    rest(page)


def shows(page, selector, words):
    expect(page.locator(selector)).to_contain_text(words)


def open_id(page):
    """Return the id of the post that is open."""
    return page.locator("#post dt:text-is('Id') + dd").text_content()
