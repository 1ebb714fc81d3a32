"""`read_outline` and `compose_solution_template` accept any text, in linear time."""

import time
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from hypothesis import example, given
from hypothesis import strategies as st

from leanscaffold.errors import InputError
from leanscaffold.scaffold.solution_template.compose import compose_solution_template
from leanscaffold.scaffold.solution_template.target import SolutionTarget
from leanscaffold.syntax.outline import read_outline
from leanscaffold.syntax.tokens import read_tokens, split_tokens_without_masking
from tests.syntax.strategies import generate_corrupted_file, generate_fragments, make_hypothesis_settings

DIRECTORY_WITHOUT_LEAN_FILES = Path(__file__).parent


@make_hypothesis_settings(300)
@given(generate_fragments(1, 40) | generate_corrupted_file())
@example("def a := \x01\x01\x03 \x02 theorem b : \x01p := h")  # the characters that a mask uses
def test_corrupted_text_gives_ordered_spans(text):
    outline = read_outline(text)
    assert all(text.startswith(token.text, token.offset) for token in read_tokens(text))
    commands = sorted([*outline.declarations, *outline.commands], key=lambda command: (command.start, command.end))
    assert all(previous.end <= following.start for previous, following in pairwise(commands))
    assert all(0 <= command.start <= command.end <= len(text) for command in commands)
    assert all(text.startswith(sorry.keyword, sorry.offset) for sorry in outline.sorries)
    for declaration in outline.declarations:
        offsets = [
            declaration.start,
            declaration.keyword_offset,
            *declaration.name_span,
            declaration.signature_end,
            declaration.end,
        ]
        assert offsets == sorted(offsets)
        assert declaration.line == text.count("\n", 0, declaration.keyword_offset) + 1
        for disprove in (False, True) if declaration.name and declaration.keyword == "theorem" else ():
            target = SolutionTarget(declaration.name, "Theorems/Thm_t.lean", text, outline, declaration)
            with suppress(InputError):
                solution_template = compose_solution_template(
                    DIRECTORY_WITHOUT_LEAN_FILES,
                    target,
                    disprove=disprove,
                    keep_namespace=False,
                    lean_source_directory=None,
                )
                assert solution_template.code.endswith("by sorry\n")


@make_hypothesis_settings(300)
@given(generate_fragments(1, 6))
@example("(n : Nat)\r\n\t: a<-b ≤ 1.5e-3 →\xa0x.y")
def test_plain_code_splits_into_the_same_tokens(text):
    assert split_tokens_without_masking(text) in (None, [token.text for token in read_tokens(text)])


def measure_cpu_seconds(text):
    start_time = time.process_time()
    read_outline(text)
    return time.process_time() - start_time


@make_hypothesis_settings(30)
@given(
    st.sampled_from(["", "theorem t : ", "theorem t : p := by\n  ", "inductive T ", "open "]),
    generate_fragments(1, 4),
    generate_fragments(0, 4),
)
@example("def a := ", "<p ", "</p>")
def test_repeated_fragment_takes_linear_time(prefix, fragment, suffix):
    small_text, large_text = (prefix + fragment * (size // len(fragment)) + suffix for size in (5_000, 40_000))
    # At eight times the size, quadratic time is a factor of 64.
    max_seconds = 32 * max(measure_cpu_seconds(small_text), 0.005)
    assert any(measure_cpu_seconds(large_text) < max_seconds for _ in range(3))
