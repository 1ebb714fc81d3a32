"""The HTML report in one headless Chromium. Every test also asserts no console message and no network request."""

import shutil
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from leanscaffold.model.report import Message, Mission, Notice
from leanscaffold.render.html.page import render_html
from tests.render.reports import (
    MISSION_SOURCES,
    make_all_statuses_report,
    make_chain_report,
    make_missions_report,
    make_report,
    make_report_with_stubs,
    make_solution,
    make_special_characters_report,
    make_target,
    make_theorem,
    make_wrong_solution_report,
)

pytestmark = pytest.mark.needs("chromium")

AXE_SCRIPT = Path(sys.prefix, "node_modules/axe-core/axe.min.js")
DESKTOP = {"viewport": {"width": 1280, "height": 720}}
TABLET = {"viewport": {"width": 800, "height": 720}}
PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}
WIDE_FORMULA = " + ".join(f"x_{{{index}}}^2" for index in range(40))
WIDE_FORMULA_SOURCES = {
    "Theorems/Thm_Sums_main.lean": (
        f"/-- Wide: $${WIDE_FORMULA}$$ Narrow: $$x$$ -/\ntheorem Sums.main : True := sorry\n"
    )
}


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def open_report(browser, tmp_path):
    """Return a function that renders a report next to its sources, and opens it in a new browser context."""
    browser_errors = []

    def open_report(report, sources=None, source_url="", url_fragment="", **context_options):
        file = tmp_path / "report.html"
        file.write_text(render_html(report, sources or {}, source_url))
        page = browser.new_page(**context_options)
        page.set_default_timeout(15_000)
        page.on("console", lambda message: browser_errors.append(message.text))
        page.on("pageerror", lambda error: browser_errors.append(error))
        page.on(
            "request", lambda request: request.url.startswith(tmp_path.as_uri()) or browser_errors.append(request.url)
        )
        page.goto(file.as_uri() + url_fragment)
        return page

    yield open_report
    for context in browser.contexts:
        context.close()
    assert browser_errors == []


def make_large_report(count=250):
    """Build a report with two files and long names, whose rows wrap when the details panel opens."""
    return make_report(
        [
            make_theorem(
                f"Demo.Namespace.a_theorem_with_a_long_name_{index}", file=f"Demo/F{index % 2}.lean", line=index
            )
            for index in range(1, count + 1)
        ]
    )


def get_node(page, name):
    return page.locator(f'#graph-viewport [aria-label^="{name},"]')


def get_section(page, heading):
    return page.locator("#details section", has=page.get_by_role("heading", name=heading, exact=True))


def list_row_names(page):
    return page.locator("#table .link-button").all_inner_texts()


def list_column(page, number):
    return page.locator(f"#table td:nth-child({number})").all_inner_texts()


def test_overview_shows_progress_goals_and_frontier(open_report):
    page = open_report(make_missions_report(), MISSION_SOURCES)
    expect(page.locator(".progress-summary")).to_have_text("1 of 6 targets proved (16%)")
    expect(page.locator(".mission").first).to_contain_text("Sums of powers1 of 3 proved")
    expect(page.locator(".goal-line").first).to_contain_text("sketch Sums.main")
    expect(page.locator("#frontier li")).to_contain_text(["Sums.cubes"])
    for state in ("proved", "disproved", "sketch", "open", "unstated", "error"):
        expect(page.locator("#legend")).to_contain_text(state)
        expect(page.locator("#graph-viewport").get_by_text(f" {state}").first).to_be_visible()


def test_selecting_a_node_shows_its_details(open_report):
    page = open_report(make_missions_report(), MISSION_SOURCES, "../work/")
    details = page.locator("#details")
    get_node(page, "Sums.main").click()
    expect(details.locator(".description strong")).to_have_text("square")
    expect(details.locator(".description math")).to_be_visible()
    expect(details.locator(".tex")).to_have_text("\\nosuchmacro x")
    expect(details.locator("pre")).to_have_text("theorem Sums.main (n : Nat) : cubes n = total n ^ 2")
    urls = [link.get_attribute("href") for link in details.locator("a").all()]
    assert urls == ["../work/Solutions/Sol_Sums_main.lean#L1", "../work/Theorems/Thm_Sums_main.lean#L1"]

    get_section(page, "Waits on").get_by_role("button").click()
    expect(details).to_contain_text("wrong-statement")
    expect(details).to_contain_text("expected: n ≤ m")
    page.reload()
    expect(page.locator(".node.selected")).to_contain_text("cubes")
    page.go_back()
    expect(details.locator("h2")).to_have_text("Nicomachus")


def test_solution_row_shows_the_verdict(open_report):
    page = open_report(make_wrong_solution_report())
    row = page.locator("#table tr", has_text="solution of a")
    expect(row.locator(".status")).to_have_text("≠ wrong-statement")
    row.get_by_role("button").click()
    expect(page.locator("#details")).to_contain_text("it has another type")
    expect(page.locator("#details")).not_to_contain_text("proved")


def test_details_show_a_refusal_and_the_compile_time(open_report):
    refused = make_solution("a", "refused", reason="it uses native_decide", compile_seconds=12.34)
    page = open_report(make_report_with_stubs([make_target("a", "proved")], [refused]), url_fragment="#name=a")
    for text in ("⊘ refused", "Prove2Me server would refuse it", "compiled in 12.3 s", "it uses native_decide"):
        expect(get_section(page, "Solutions")).to_contain_text(text)


@pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_column_headers_sort_the_rows(open_report, device):
    page = open_report(make_all_statuses_report(), **device)
    header = page.locator("#table thead")
    header.get_by_role("button", name="Name").click()
    names = [
        "after_exit",
        "broken",
        "dependency_sorry",
        "direct_dependent",
        "done",
        "has_sorry",
        "indirect_dependent",
        "unsafe_def",
        "uses_axiom",
    ]
    assert list_row_names(page) == names
    header.get_by_role("button", name="Name").click()
    assert list_row_names(page) == names[::-1]
    expect(header.locator('[aria-sort="descending"]')).to_have_text("Name")
    header.get_by_role("button", name="Status").click()
    assert list_row_names(page)[0] == "done" and list_row_names(page)[-1] == "broken"
    expect(header.locator("[aria-sort]")).to_have_text(["Status"])
    header.get_by_role("button", name="Source").click()
    assert list_column(page, 4) == sorted(list_column(page, 4))


def test_sorting_covers_undrawn_rows_and_orders_numbers_by_value(open_report):
    page = open_report(make_large_report(), url_fragment="#sort=name&order=descending")
    assert list_row_names(page)[0].endswith("_250")


def test_table_state_is_restored_after_a_source_link_and_a_reload(open_report, tmp_path):
    (tmp_path / "Theorems").mkdir()
    (tmp_path / "Theorems/Thm_Sums_cubes.lean").write_text("theorem Sums.cubes : True := sorry\n")
    page = open_report(make_missions_report())
    page.fill("#search", "sums")
    page.select_option("#status-filter", "open")
    page.get_by_role("button", name="Kind").click()

    def assert_state_is_restored():
        expect(page.locator("#search")).to_have_value("sums")
        expect(page.locator("#status-filter")).to_have_value("open")
        expect(page.locator("[aria-sort]")).to_have_text("Kind")
        assert list_row_names(page) == ["Sums.cubes"]

    page.click("#table a")
    page.wait_for_url("**/Thm_Sums_cubes.lean#L1")
    page.go_back()
    assert_state_is_restored()
    page.get_by_role("link", name="Lean reports 1 error.").click()
    page.reload()
    assert_state_is_restored()


def test_invalid_url_parameters_get_their_defaults(open_report):
    page = open_report(
        make_all_statuses_report(), url_fragment="#name=removed&graph=99&status=sketch&sort=constructor&rows=-1"
    )
    expect(page.locator("#details")).to_be_hidden()
    expect(page.locator("#match-count")).to_have_text("9 of 9")


def test_escape_clears_the_search_and_then_closes_the_panel(open_report):
    page = open_report(make_all_statuses_report(), url_fragment="#name=has_sorry")
    page.keyboard.type("/uses_ax")
    assert list_row_names(page) == ["uses_axiom"]
    page.keyboard.press("Escape")
    expect(page.locator("#search")).to_have_value("")
    assert len(list_row_names(page)) == 9
    expect(page.locator("#details")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.locator("#details")).to_be_hidden()
    expect(page.locator("#search")).to_be_focused()


@pytest.mark.parametrize("device", [TABLET, PHONE], ids=["tablet", "phone"])
def test_focus_stays_above_the_panel_in_a_narrow_window(open_report, device):
    page = open_report(make_large_report(12), **device)
    page.locator("#table .link-button").first.click()
    page.focus("#search")
    panel_top = page.locator("#details").bounding_box()["y"]
    for _ in range(5 + 2 * 12):
        page.keyboard.press("Tab")
        box = page.evaluate("document.activeElement.getBoundingClientRect().toJSON()")
        assert box["top"] >= -1 and box["bottom"] <= panel_top
    expect(page.locator("#table a").last).to_be_focused()


@pytest.mark.parametrize("row_index", [80, 99])
@pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_selected_row_is_highlighted_and_stays_in_position_when_the_panel_closes(open_report, device, row_index):
    page = open_report(make_large_report(), **device)
    row = page.locator("#table tbody tr").nth(row_index)
    button = row.get_by_role("button")
    button.click()
    expect(page.locator("#table [aria-current]")).to_have_count(1)
    expect(row).not_to_have_css("background-color", "rgba(0, 0, 0, 0)")
    top = button.bounding_box()["y"]
    page.click("#close-details")
    assert button.bounding_box()["y"] == pytest.approx(top, abs=2)
    expect(button).to_be_focused()
    expect(page.locator("#table [aria-current]")).to_have_count(0)


def test_reload_keeps_the_scroll_position_and_back_focuses_the_row(open_report):
    page = open_report(make_chain_report(250))
    button = page.locator("#table .link-button").nth(80)
    button.click()
    top = button.bounding_box()["y"]
    page.reload()
    expect(button).to_be_in_viewport()
    assert button.bounding_box()["y"] == pytest.approx(top, abs=2)
    page.go_back()
    expect(button).to_be_focused()


def test_focus_follows_a_name_link_show_more_and_a_file_filter(open_report):
    name = "Demo.Namespace.a_theorem_with_a_long_name_"
    page = open_report(make_large_report(), url_fragment=f"#name={name}7")
    expect(page.locator("#details-body")).to_be_focused()
    page.focus("#search")
    page.goto(page.url.replace("_7", "_8"))
    expect(page.locator("#details-body")).to_be_focused()
    page.click("#show-more")
    expect(page.locator(":focus")).to_have_text(f"{name}101")
    page.reload()
    expect(page.locator("#table tbody tr")).to_have_count(200)
    page.locator("#files").get_by_role("button", name="F0.lean").click()
    expect(page.locator("#table :focus")).to_have_text(f"{name}2")
    expect(page.locator(":focus")).to_be_in_viewport()
    expect(page.locator("#match-count")).to_have_text("125 of 250")


def test_sketch_and_goal_card_list_the_leaf_of_a_chain(open_report):
    names = tuple(f"Chain.step_{index}" for index in range(250))
    page = open_report(make_chain_report(250, missions=(Mission("The chain", names[0], names),)))
    expect(page.locator(".waiting-on")).to_have_text(["Waits on Chain.step_1", "Ultimately waits on Chain.step_249"])
    page.locator(".waiting-on button").first.click()
    expect(get_section(page, "Waits on").get_by_role("button")).to_have_text(["Chain.step_2"])
    expect(get_section(page, "Ultimately waits on").locator("li")).to_have_text(["Chain.step_249○ open"])


def test_sketches_in_a_cycle_have_no_leaves(open_report):
    targets = [make_target("a", "sketch", waiting_on=("b",)), make_target("b", "sketch", waiting_on=("a",))]
    page = open_report(make_report_with_stubs(targets), url_fragment="#name=a")
    expect(page.locator("#details h3")).to_have_text(["Waits on", "Used by", "Source"])


def test_search_matches_the_text_of_each_row(open_report):
    page = open_report(make_missions_report(), MISSION_SOURCES)
    for query, expected_names in {
        "NICOM": ["Sums.main"],
        "Sums of powers": ["Sums.main", "Sums.gauss", "Sums.cubes"],
        "goal": ["Sums.main", "Parity.main"],
        "Def_sums.lean:2": ["Sums.helper"],
    }.items():
        page.fill("#search", query)
        assert list_row_names(page) == expected_names
        for row in page.locator("#table tbody tr").all():
            expect(row).to_contain_text(query, ignore_case=True)
    expect(page.locator("#no-matches")).to_be_hidden()
    page.fill("#search", "no such name")
    expect(page.get_by_text("No declaration matches.")).to_be_visible()
    page.get_by_role("button", name="Clear the filters").click()
    expect(page.locator("#match-count")).to_have_text("7 of 7")


def test_status_counts_follow_the_search(open_report):
    page = open_report(make_missions_report(), MISSION_SOURCES)
    page.select_option("#status-filter", "proved")
    page.fill("#search", "Definitions")
    options = page.locator("#status-filter option").all_text_contents()
    assert [option for option in options if "(0)" not in option] == ["Any status (1)", "proved (1)"]
    page.click("#table .link-button")
    expect(page.locator("#details .description")).to_have_text("Zero is least.")


def test_back_returns_from_a_cluster_to_the_outer_graph(open_report):
    page = open_report(make_chain_report(250))
    outer_labels = page.locator(".node .label").all_inner_texts()
    page.locator(".cluster").nth(1).click()
    page.reload()
    expect(page.locator("#breadcrumbs b")).to_have_text(outer_labels[1])
    page.go_back()
    expect(page.locator(".node .label")).to_have_text(outer_labels)
    expect(page.locator(".cluster").nth(1)).to_be_focused()


def test_keyboard_reaches_nodes_and_details(open_report):
    page = open_report(make_all_statuses_report())
    page.focus("#zoom-to-fit")
    page.keyboard.press("Tab")
    expect(get_node(page, "indirect_dependent")).to_be_focused()
    for key in ("ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#details h2")).to_have_text("has_sorry")
    expect(get_section(page, "Sorries")).to_contain_text("Demo/Base.lean:2")
    page.keyboard.press("Escape")
    expect(page.locator("#details")).to_be_hidden()
    expect(get_node(page, "has_sorry")).to_be_focused()


def test_errors_and_notices_link_to_the_source_url(open_report):
    errors = tuple(Message("My Dir/A#1.lean", line, 0, f"error <{line}>\n  detail") for line in range(1, 8))
    notices = (Notice("unused-import", "Demo.lean", 3, "an unused import"),)
    page = open_report(make_report(errors=errors, notices=notices), source_url="https://example.invalid/tree/")
    page.get_by_role("link", name="Lean reports 7 errors.").click()
    expect(page.locator("#errors")).to_be_focused()
    expect(page.locator("#errors li:visible")).to_have_count(5)
    page.get_by_text("2 more").click()
    assert page.locator("#errors pre").last.inner_text() == "error <7>\n  detail"
    expect(page.locator("#errors a").last).to_have_attribute(
        "href", "https://example.invalid/tree/My%20Dir/A%231.lean#L7"
    )
    expect(page.locator("#notices pre")).to_have_text("an unused import")
    expect(page.locator("#notices a")).to_have_attribute("href", "https://example.invalid/tree/Demo.lean#L3")


def test_user_text_is_not_interpreted_as_markup(open_report):
    page = open_report(*make_special_characters_report())
    for button in page.locator("#table .link-button").all():
        button.click()
        assert page.locator("img, #details b, #details script").count() == 0
        urls = page.eval_on_selector_all("[href]:not(link)", "links => links.map(link => link.href)")
        assert urls and all(url.startswith("file:") for url in urls)
    assert page.locator("script").count() == 3
    assert page.title().startswith("</script></template><img src=x")
    page.locator(".node.goal").click()
    expect(page.locator("#details .description")).to_contain_text("[link](javascript:x)")


def test_dark_page_fits_a_phone_and_keeps_the_selected_node_visible(open_report):
    page = open_report(*make_special_characters_report(), color_scheme="dark", **PHONE)
    page.locator(".node.goal").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(21, 23, 27)")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    node_box = page.locator(".node.goal").bounding_box()
    assert 0 < node_box["y"] < page.locator("#details").bounding_box()["y"] - node_box["height"]


def test_phone_has_large_controls_a_readable_graph_and_a_separate_close_button(open_report):
    page = open_report(make_missions_report(), MISSION_SOURCES, url_fragment="#name=Sums.main", **PHONE)
    small_controls = page.eval_on_selector_all(
        "button:visible, input, select, a.location",
        """controls => controls.filter(control => {
            const { width, height } = control.getBoundingClientRect();
            return Math.min(width, height) < 44;
        }).map(control => control.outerHTML)""",
    )
    assert small_controls == []
    assert get_node(page, "Sums.main").bounding_box()["width"] >= 0.88 * 200
    close_box = page.locator("#close-details").bounding_box()
    assert close_box["y"] + close_box["height"] <= page.locator("#details-body").bounding_box()["y"]


def test_only_a_wide_formula_shows_a_scroll_hint(open_report):
    page = open_report(make_missions_report(), WIDE_FORMULA_SOURCES, url_fragment="#name=Sums.main", **PHONE)
    wide_formula, narrow_formula = page.locator("#details .display-math").all()
    get_hint = "element => getComputedStyle(element, '::before').content"
    expect(wide_formula).to_have_attribute("tabindex", "0")
    assert "scroll" in wide_formula.evaluate(get_hint)
    assert narrow_formula.evaluate(get_hint) == "none"
    assert page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.parametrize("color_scheme", ["light", "dark"])
def test_placeholder_has_sufficient_contrast(open_report, color_scheme):
    """axe-core does not check placeholders, so compute the WCAG contrast ratio here."""

    def get_luminance(css_color):
        channels = [int(channel) / 255 for channel in css_color.removeprefix("rgb(").removesuffix(")").split(",")]
        linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    colors = open_report(make_all_statuses_report(), color_scheme=color_scheme).eval_on_selector(
        "#search", "input => [getComputedStyle(input, '::placeholder').color, getComputedStyle(input).backgroundColor]"
    )
    darker, lighter = sorted(map(get_luminance, colors))
    assert (lighter + 0.05) / (darker + 0.05) >= 4.5


@pytest.mark.parametrize(
    ("report", "url_fragment", "options"),
    [
        (make_missions_report(), "#name=Sums.cubes&sort=name", DESKTOP),
        (make_missions_report(), "#name=Sums.main", {**PHONE, "color_scheme": "dark"}),
        (make_all_statuses_report(), "#name=broken", {**DESKTOP, "color_scheme": "dark"}),
        (make_chain_report(250), "#graph=1&search=no-such-name", PHONE),
    ],
    ids=["missions", "dark phone", "dark all statuses", "clusters"],
)
def test_axe_finds_no_violation(open_report, request, report, url_fragment, options):
    if not AXE_SCRIPT.exists():
        message = f"no axe-core; run `npm install --prefix {sys.prefix} --no-save axe-core`"
        (pytest.fail if request.config.getoption("--require-tools") else pytest.skip)(message)
    page = open_report(report, WIDE_FORMULA_SOURCES, url_fragment=url_fragment, **options)
    page.evaluate(AXE_SCRIPT.read_text())
    violations = page.evaluate("axe.run().then(result => result.violations)")
    assert [(rule["id"], node["html"], node["failureSummary"]) for rule in violations for node in rule["nodes"]] == []


def test_large_project_is_clustered_and_searchable(open_report):
    page = open_report(make_chain_report(10_000))
    assert page.locator("*").count() < 3000
    page.click("#zoom-to-fit")
    assert page.eval_on_selector("#graph-viewport", "viewport => viewport.scrollWidth <= viewport.clientWidth")
    while page.locator(".cluster").count():
        page.locator(".cluster").first.click()
    expect(get_node(page, "Chain.step_0")).to_be_visible()
    page.fill("#search", "step_7777")
    page.click("#table .link-button")
    expect(get_node(page, "Chain.step_7777")).to_be_in_viewport()
    page.get_by_role("button", name="Everything").click()
    expect(page.locator(".cluster").first).to_be_visible()


@pytest.mark.parametrize("declarations", [[], [make_theorem("done")]])
def test_graph_is_hidden_without_unfinished_declarations(open_report, declarations):
    page = open_report(make_report(declarations))
    expect(page.locator("#graph")).to_be_hidden()
    assert list_row_names(page) == [declaration.name for declaration in declarations]
