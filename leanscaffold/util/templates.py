"""Render the files of `templates/`."""

from functools import cache

lazy import jinja2


@cache
def get_template_environment() -> jinja2.Environment:
    """Return the Jinja environment.

    Templates named `*.html.jinja`, `*.svg.jinja` or `*.xml.jinja` escape their values; others must do it.
    """
    return jinja2.Environment(
        loader=jinja2.PackageLoader("leanscaffold.templates", "."),
        autoescape=jinja2.select_autoescape(["html.jinja", "svg.jinja", "xml.jinja"]),
        undefined=jinja2.StrictUndefined,
        auto_reload=False,
        keep_trailing_newline=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render_template(template: str, /, **values: object) -> str:
    return get_template_environment().get_template(template).render(values)
