"""The size of the HTML report is linear in the number of declarations."""

from leanscaffold.model.report import Ref
from leanscaffold.render.html.page import render_html
from tests.render.reports import make_report, make_theorem


def measure_chain_page(length):
    """Return the page size for a chain in which each theorem has a sorry and uses the previous theorem."""
    names = tuple(f"step_{index:05}" for index in range(length))
    # `rests_on` has the direct dependencies that are not `proved`.
    theorems = [
        make_theorem(name, "sorry", blocked_by=names[:index], rests_on=(Ref("Demo.lean", names[max(index - 1, 0)]),))
        for index, name in enumerate(names)
    ]
    return len(render_html(make_report(theorems), {}))


def test_page_size_is_linear_when_blocked_by_is_quadratic():
    assert measure_chain_page(2000) < 2.1 * measure_chain_page(1000)
