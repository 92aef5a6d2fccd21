"""The page, driven by its keys in a real Chromium."""

import shutil
import threading
from contextlib import ExitStack

import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

from mmseg_volumetric.annotate.server import listen

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])


@pytest.fixture
def open_page(browser):
    """Serve a job and open it. No script may fail, and nothing may be fetched from elsewhere."""
    problems = []

    def open_page(job):
        server = listen(job)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        stack.callback(server.shutdown)
        page, address = context.new_page(), f"http://127.0.0.1:{server.port}/"
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda sent: sent.url.startswith(address) or problems.append(sent.url))
        page.goto(address)
        return press(page)

    with ExitStack() as stack, browser.new_context() as context:
        yield open_page
    assert not problems


def press(page, keys=""):
    for key in keys.split():
        page.keyboard.press(key)
    page.wait_for_selector("body[aria-busy=false]")
    return page


def rows(table):
    return table.read_text().splitlines()[1:]


def test_five_keys_typing_ahead_undo_and_reopening(open_page, make_job, table):
    page = press(open_page(make_job()), "c 5 d 8 Enter d 0 Enter")
    assert rows(table) == ["a.png,rest,4-8%,25-40%", "b.tif,rest,0,65-100%"]
    assert page.inner_text("#name") == "c.jpg"
    assert open_page(make_job()).inner_text("#name") == "c.jpg"

    press(page, "Backspace")
    assert page.inner_text("#name") == "b.tif" and rows(table)[1] == "b.tif,,,"
    assert page.locator(".size").all_inner_texts() == ["rest: 0-35%", "", "65-100%"]
    press(page, "Backspace Enter")
    assert "Give dog a size" in page.inner_text("#error")
    press(page, "? ArrowRight Enter")
    assert rows(table)[1:] == ["b.tif,rest,0,?", "c.jpg,rest,0,0"]
    assert page.is_visible("#finished")


def test_the_last_class_takes_the_rest_and_the_patch_has_the_size(open_page, make_job, table):
    page = press(open_page(make_job("sky,sand")), "s 7 .")
    patch, least, image = (
        page.locator(id).bounding_box() for id in ("#patch", "#patch-least", "#image")
    )
    shares = [
        box["width"] * box["height"] / image["width"] / image["height"] for box in (least, patch)
    ]
    assert shares == pytest.approx([0.15, 0.25], abs=0.005)
    assert image["width"] / image["height"] == pytest.approx(1.5, abs=0.01)
    assert page.is_visible("#grid")
    page.click("#classes >> text=sand")
    press(page, "Enter")
    assert rows(table) == ["a.png,15-25%,rest"]


def test_a_second_tab_does_not_overwrite_unseen(open_page, make_job, table):
    first, second = open_page(make_job()), open_page(make_job())
    press(first, "c 5 Enter")
    press(second, "d 6 Enter")
    assert "cat 4-8%" in second.inner_text("#error") and rows(table) == ["a.png,rest,4-8%,0"]
    press(second, "Enter")
    press(first, "Backspace")
    assert first.is_visible("#error") and rows(table) == ["a.png,rest,0,8-15%"]


def test_the_page_stays_until_it_can_save_and_restores_lost_answers(open_page, make_job, table):
    page = press(open_page(make_job()), "c 5 Enter")
    table.write_text('image,background,cat,dog\n"open quote')
    press(page, "d 6 Enter")
    assert page.inner_text("#name") == "b.tif" and "Not saved" in page.inner_text("#error")
    table.write_text("image,background,cat,dog\n")
    press(page, "Enter")
    page.click("text=Put back")
    press(page)
    assert rows(table) == ["b.tif,rest,0,8-15%", "a.png,rest,4-8%,0"]


def test_doubtful_images_come_first_and_names_stay_text(
    open_page, make_job, photos, table, tmp_path
):
    name, label = "z<img src=x onerror=alert(1)>.png", "<b>cat"
    Image.new("L", (4, 4)).save(photos / name)
    (photos / "c.jpg").write_text("damaged")
    table.write_text(f"image,background,{label}\n{name},rest,90%\nc,rest,5%\n")
    audit = tmp_path / "suspects.csv"
    audit.write_text(
        f"image,class,stated,predicted,doubt\n{name},{label},90%,7%,3\nc,{label},5%,9%,1"
    )
    page = open_page(make_job(["background", label], audit=audit))
    assert page.inner_text("#name") == name
    assert f"{label} was labelled 90%, but the model sees 7%" in page.inner_text("#doubts")
    assert page.locator("b, img:not(#image)").count() == 0
    press(page, "b 5 Enter")
    assert rows(table)[0] == f"{name},rest,4-8%"
    assert "c.jpg is not a readable image" in page.inner_text("#error")
    assert "cannot be shown" in press(page, "Enter").inner_text("#error")
    assert press(page, "ArrowRight").inner_text("#name") == "a.png"
