"""Render the result of `why` as an indented tree."""

from leanscaffold.model.explanation import Explanation, ExplanationNode
from leanscaffold.render.escape import to_single_line
from leanscaffold.render.terminal_style import TerminalStyle

_MAX_INDENT_DEPTH = 16  # deeper nodes are not indented further, so that a long chain fits the terminal


def render_explanation(explanation: Explanation, style: TerminalStyle) -> str:
    """Render the nodes depth first. A node that occurs again is only referenced."""
    lines: list[str] = []
    visited: set[int] = set()
    stack = [(root, 0) for root in reversed(explanation.roots)]
    while stack:
        index, depth = stack.pop()
        node, indent = explanation.steps[index], 2 * min(depth, _MAX_INDENT_DEPTH)
        lines += _format_heading(node, indent, style, is_repeated=index in visited)
        if index not in visited:
            visited.add(index)
            lines += _format_details(node, indent + 4, style)
            # `rests_on` has the indexes of its dependencies in `steps`, the nodes of the graph.
            stack += [(dependency, depth + 1) for dependency in reversed(node.rests_on)]
    return "\n".join(lines) + "\n"


def _format_heading(node: ExplanationNode, indent: int, style: TerminalStyle, *, is_repeated: bool) -> list[str]:
    location = "(see above)" if is_repeated else style.format_location(node.file, node.line)
    name = "" if node.kind == "solution" and not is_repeated else to_single_line(node.name)
    heading = " " * indent + style.format_status(node.status) + (f"  {style.apply_style(name, 'bold')}" if name else "")
    if name and indent + len(node.status) + len(name) + len(location) + 6 > style.width:
        return [heading, " " * (indent + 4) + style.apply_style(location, "subdued")]
    return [f"{heading}  {style.apply_style(location, 'subdued') if name else location}"]


def _format_details(node: ExplanationNode, indent: int, style: TerminalStyle) -> list[str]:
    lines = style.wrap_text(node.reason, indent) if node.reason else []
    if axioms := [axiom for axiom in node.axioms if axiom != node.name]:
        lines += style.wrap_text(f"uses the axiom {', '.join(axioms)}", indent)
    for sorry in node.sorries:
        # The style "open" is the color of the target state `open`: yellow.
        lines.append(
            " " * indent + style.apply_style(f"sorry at {style.format_location(node.file, sorry.line)}", "open")
        )
        lines += style.wrap_text(sorry.goal, indent + 2) if sorry.goal else []
    return lines
