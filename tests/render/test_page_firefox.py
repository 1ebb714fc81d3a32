"""The main flows of the HTML report in one headless Firefox, driven by Selenium and geckodriver."""

import shutil

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait

from leanscaffold.render.html.page import render_html
from tests.render.reports import (
    MISSION_SOURCES,
    make_chain_report,
    make_missions_report,
    make_special_characters_report,
)

pytestmark = [pytest.mark.needs("firefox-esr"), pytest.mark.needs("geckodriver")]


@pytest.fixture(scope="module")
def driver():
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr")
    options.add_argument("-headless")
    options.set_preference("network.dns.disabled", True)  # the tests open only local files
    with webdriver.Firefox(options, webdriver.FirefoxService(shutil.which("geckodriver"))) as driver:
        yield driver


@pytest.fixture
def open_report(driver, tmp_path):
    def open_report(report, sources=None, url_fragment="", width=1280):
        file = tmp_path / "report.html"
        file.write_text(render_html(report, sources or {}))
        driver.set_window_size(width, 800)
        driver.get(file.as_uri() + url_fragment)

    return open_report


def find_element(driver, selector):
    return driver.find_element(By.CSS_SELECTOR, selector)


def list_texts(driver, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map(element => element.textContent)"
    return driver.execute_script(script, selector)


def get_bounds(driver, element):
    return driver.execute_script("return arguments[0].getBoundingClientRect().toJSON()", element)


def press_keys(driver, *keys):
    ActionChains(driver).send_keys(*keys).perform()


def wait_until(driver, condition):
    WebDriverWait(driver, 15).until(lambda _: condition())


def test_node_selection_shows_formulas_and_follows_the_history(driver, open_report):
    open_report(make_missions_report(), MISSION_SOURCES)
    find_element(driver, '[aria-label^="Sums.main,"]').click()
    assert driver.switch_to.active_element.get_attribute("id") == "details-body"
    assert get_bounds(driver, find_element(driver, "#details mo"))["height"] > 0
    find_element(driver, "#details .rows button").click()
    assert list_texts(driver, "#details .full-name") == ["Sums.cubes"]
    driver.back()
    wait_until(driver, lambda: list_texts(driver, "#details h2") == ["Nicomachus"])
    press_keys(driver, Keys.ESCAPE)
    assert not find_element(driver, "#details").is_displayed()
    press_keys(driver, Keys.ARROW_RIGHT, Keys.ENTER)
    assert list_texts(driver, "#details .full-name") in (["Sums.cubes"], ["Sums.gauss"])


def test_search_filter_and_sort_are_restored_after_a_source_link_and_a_reload(driver, open_report, tmp_path):
    (tmp_path / "Definitions").mkdir()
    (tmp_path / "Definitions/Def_sums.lean").write_text("theorem Sums.helper : True := trivial\n")
    open_report(make_missions_report())
    press_keys(driver, "/sums")
    Select(find_element(driver, "#status-filter")).select_by_value("proved")
    for _ in range(2):
        find_element(driver, '[data-sort-column="name"]').click()
    expected_names = ["Sums.helper", "Sums.gauss"]
    assert list_texts(driver, "#table .link-button") == expected_names
    find_element(driver, "#table a").click()
    wait_until(driver, lambda: driver.current_url.endswith("Def_sums.lean#L2"))
    for navigate in (driver.back, driver.refresh):
        navigate()
        wait_until(driver, lambda: list_texts(driver, "#table .link-button") == expected_names)
        assert find_element(driver, "#search").get_property("value") == "sums"
        assert find_element(driver, "#status-filter").get_property("value") == "proved"
    find_element(driver, "#search").send_keys(Keys.ESCAPE)
    assert find_element(driver, "#search").get_property("value") == ""


def test_clusters_open_and_a_sketch_lists_the_leaf_of_its_chain(driver, open_report):
    open_report(make_chain_report(250))
    outer_labels = list_texts(driver, ".node .label")
    find_element(driver, ".cluster").click()
    find_element(driver, '[aria-label^="Chain.step_0,"]').click()
    assert list_texts(driver, "#details .rows button") == ["Chain.step_1", "Chain.step_249"]
    driver.back()
    driver.back()
    wait_until(driver, lambda: list_texts(driver, ".node .label") == outer_labels)


@pytest.mark.parametrize("width", [700, 1280])
def test_panel_neither_moves_the_row_nor_covers_the_focus(driver, open_report, width):
    open_report(make_chain_report(150), width=width)
    button = find_element(driver, "#table tr:nth-child(80) button")
    button.click()
    top = get_bounds(driver, button)["top"]
    press_keys(driver, Keys.ESCAPE)
    assert get_bounds(driver, button)["top"] == pytest.approx(top, abs=2)
    press_keys(driver, Keys.ENTER)
    driver.execute_script("arguments[0].focus()", button)
    panel = get_bounds(driver, find_element(driver, "#details"))
    for _ in range(12):
        press_keys(driver, Keys.TAB)
        focused = get_bounds(driver, driver.switch_to.active_element)
        assert focused["bottom"] <= panel["top"] or focused["right"] <= panel["left"]


def test_user_text_is_not_interpreted_as_markup(driver, open_report):
    open_report(*make_special_characters_report())
    find_element(driver, ".node.goal").click()
    assert "[link](javascript:x)" in find_element(driver, "#details .description").text
    assert list_texts(driver, "img, #details script") == []
