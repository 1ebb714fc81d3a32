"""Declarations, their spans and their scope."""

import json

import pytest

from leanscaffold.syntax.header import read_header
from leanscaffold.syntax.names import format_lean_name, qualify_name, split_name
from leanscaffold.syntax.outline import read_outline
from leanscaffold.syntax.tokens import find_identifiers, read_tokens
from tests.support import REPOSITORY

CASE_DIRECTORY = REPOSITORY / "tests/cases/declarations"


def get_names(text):
    return [declaration.name for declaration in read_outline(text).declarations]


def get_spans(text):
    return [text[declaration.start : declaration.end] for declaration in read_outline(text).declarations]


def get_scope_texts(text, name):
    outline = read_outline(text)
    declaration = next(declaration for declaration in outline.declarations if declaration.name == name)
    return [text[command.start : command.end] for command in outline.get_scope_commands(declaration)]


def test_outline_matches_expected_case_results():
    expected = json.loads((CASE_DIRECTORY / "expected.json").read_bytes())
    generated_names = {
        "Hidden.generatedSorry",
        "Hidden.generatedConstant",
        "Hidden.generatedConstant_spec",
        "SorryPositions.instSizedNat",
        "SorryPositions.instSizedBool",
    }
    for file, lines in expected["sorry_sites"].items():
        outline = read_outline((CASE_DIRECTORY / file).read_bytes().decode())
        assert [sorry.line for sorry in outline.sorries] == lines, file
        expected_names = {
            declaration["name"] for declaration in expected["declarations"] if declaration["file"] == file
        } - generated_names
        assert {declaration.name for declaration in outline.declarations} - {None} == expected_names, file


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("instance (priority := low + (1)) named : A := a\ninstance (priority := 9) : B := b", ["named", None]),
        ("instance {α} [C α] : D α := d\nexample x : x = x := rfl", [None, None]),
        ("class inductive C | a\nclass abbrev D := E, F\ncoinductive G : Prop", ["C", "D", "G"]),
        ("deriving instance Repr for T\nattribute [local instance] f\nattribute [instance] g", []),
        ("@[instance, macro m] def f := 1\n@[simp] lemma l : p := h\nirreducible_def i := 2", ["f", "l", "i"]),
        ("def f (lemma : Nat) :=\n  lemma + 1\ndef g := h <|\n  lemma x (y)", ["f", "g"]),
        ("theorem a : p := h\n  lemma b (x) : q := h\nlemma c : r := h lemma d : s := h", ["a", "b", "c", "d"]),
        ("inductive K | theorem | end\n  | def (n : Nat)\n  |  open\ndef after := K.def", ["K", "after"]),
        ("namespace A\n@[expose] public noncomputable section B\nmeta def f := 1\nend B\ndef g := 2", ["A.f", "A.g"]),
        ("namespace A\nmutual\ndef f := g\ndef g := f\nend\ndef h := 1", ["A.f", "A.g", "A.h"]),
        ("namespace A\nnamespace B\nend A.B\ndef f := 1", ["f"]),
        ("namespace A\nend B\ndef f := 1", ["A.f"]),
        ("namespace «A B».«c»\ndef «x».«y.z».{u} := 1\ndef _root_.«w» := 1", ["«A B».c.x.«y.z»", "w"]),
        ('macro "m" : command => `(command|\ntheorem q : p := (h)\nend A)\ndef f := `theorem', ["f"]),
        ("def f := `(a (b\ntheorem t : p := h\ndef g := `(\ndef q := 1)", ["f", "t", "g"]),
        ('theorem a : p := ⟨(h\ntheorem b : q := "\ntheorem c : r := h', ["a", "b", "c"]),
        ("theorem a : p := h/-- d -/theorem b : q := (h)theorem c : r := h", ["a", "b", "c"]),
        ("theorem\ntheorem b : q := h", [None, "b"]),
        ("def a := 1\n#exit\ndef b := 2", ["a", "b"]),
        ("\ufefftheorem\xa0a : p := h\r\n\ttheorem b : q := h\r\n", ["a", "b"]),
    ],
)
def test_declaration_names(text, expected):
    assert get_names(text) == expected


@pytest.mark.parametrize(
    "declaration",
    [
        "/-- doc -/\n@[simp]\nprivate theorem t : p := h",
        "def f := go\nwhere\n  /-- doc -/\n  @[inline] go := 1\ntermination_by n\ndecreasing_by omega",
        "inductive T where\n/-- doc -/\n| a\n| b\nderiving Repr",
        "structure S where\n  /-- doc -/\n  private x : Nat\n  protected y : Nat",
        "structure S where\n/-- doc -/\nx : Nat\n/-- doc -/\ny : Nat\nz : Nat",
        "theorem t : p := by\nintro x\nmy_tactic\nopen A in simp\nanother",
        "theorem t : p := by\n  open A in\n  set_option a.b true in\n  simp\n  #check x\n  rfl",
        "theorem t :\nP x ∧\nQ x :=\nproof",
        "theorem t (a : A)\n(b : B) : f (g\nx) :=\nopen Classical in\nproof",
        "def f :=\nlet x := 1\nx + 1",
        'def f :=\n  let x := 1\ns!"{x}"',
        "def f := unsafe g",
        "theorem t :\n#s = 1 := h",
    ],
)
@pytest.mark.parametrize(
    "following_text",
    [
        "",
        " -- done",
        "\n#check f",
        "\nexample : p := h",
        "\n\nmy_command x",
        "\n\n/-- doc -/\nmy_command",
        "\n/-! a -/",
    ],
)
def test_span_ends_at_last_token(declaration, following_text):
    assert get_spans("-- before\n" + declaration + following_text + "\n")[0] == declaration


def test_unknown_command_ends_declaration():
    assert get_spans("def a := 1\ncustom_command x\n  y\ndef b := 2 #eval b") == ["def a := 1", "def b := 2"]
    assert get_spans("namespace A\n  def a :=\n    1\n  custom_command x\nend A") == ["def a :=\n    1"]
    assert get_spans("def a := 1\n  open B\n  def b := 2 open C in def c := 3") == [
        "def a := 1",
        "def b := 2",
        "def c := 3",
    ]
    assert get_spans("theorem a : p := by\n  exact h ▸ ·\ncustom_command x") == ["theorem a : p := by\n  exact h ▸ ·"]
    assert get_spans("theorem a : p := by simp at *\ncustom_command x") == ["theorem a : p := by simp at *"]


@pytest.mark.parametrize(
    ("statement", "body"),
    [
        ("theorem t (n : Nat := 1) (h : p := by simp) : { a := 1 : S } = s ", ":= by have := 1; rfl"),
        ("theorem t : let x := 1; have y : Nat := 2; letI := i\n  x < y ", ":= h"),
        ("theorem t : let f : Nat → Nat := fun | 0 => 1 | _ => 2; f 0 = 1 ", ":= h"),
        ("theorem t : let f : Nat → Nat\n    | 0 => 1\n    | _ => 2\n  f 0 = 1 ", ":= h"),
        ("theorem t :\n  |x| ≤ |f y - 1| + |(fun z => z) 1| ∧ (a || b) ∧ c |>.d ", ":= h"),
        ("theorem t : |x| ≤ ∑' n, f fun y => y ", ":= h"),
        ("theorem t : match n with\n  | 0 => p\n  | _ => q ", ":= h"),
        ("theorem t : match n with | 0 => p | _ => q ", ":= h"),
        ("theorem t : ∀ n, match n with\n    | 0 => p\n    | _ => q\n  ", "| 0 => a\n  | _ => b"),
        ("theorem t : ∀ n, {x | p x} = s n\n  ", "|0 => a\n  |_ => b"),
        ("theorem t : Id.run do\n    let mut x ← f\n    x := x + 1\n    return x = 1 ", ":= h"),
        ("theorem t : ∑ i | p i, f i = g fun x => x ", ":= h"),
        ("theorem t : ∀ n, ∑ i | p i, |f i| = n\n  ", "| 0\n  | 1 => a\n  | _ => b"),
        ("theorem t : ∀ n,\n    |f n| = |(|n|)| ", "| 0 | 1 => a | _ => b"),
        ("theorem t : (match n with|0 => p|_ => q) ∧ match n with|0 => p|_ => q ", ":= h"),
        ("theorem t : p = by obtain ⟨x⟩ := q; exact x ", ":= rfl"),
        ("theorem t : p = by have h := q; exact h ", ":= rfl"),
        ("theorem t (s : ':' = '=') : \":=\" = «:=» /- := -/ ", ":= h"),
        ("theorem t : somewhere ∧ x.let ∧ have' ", "where\n  a := 1"),
        ("inductive T : Type ", "|a | b"),
        ("structure S extends T ", "deriving Repr"),
        ("axiom a : let x := 1; x = 1", ""),
    ],
)
def test_body_start_offset(statement, body):
    (declaration,) = read_outline(statement + body).declarations
    assert declaration.signature_end == len(statement)


def test_declaration_part_offsets():
    text = "namespace N\n/-- doc -/\n@[simp, a [b]] private\n  noncomputable def f.{u} := 1"
    (declaration,) = read_outline(text).declarations
    assert (declaration.name, declaration.namespace, declaration.modifiers, declaration.line) == (
        "N.f",
        "N",
        ("private", "noncomputable"),
        4,
    )
    assert [text[slice(*span)] for span in (declaration.docstring, declaration.attributes, declaration.name_span)] == [
        "/-- doc -/",
        "@[simp, a [b]]",
        "f",
    ]
    assert text[declaration.keyword_offset :].startswith("def")


SCOPED_SOURCE = """\
universe u
open A
  B (c d)
section S
variable (inClosedSection : Nat)
end S
namespace X.Y
variable (inClosedNamespace : Nat)
end Y
open scoped C
notation "global" => 1
local notation "local_only" => 2
attribute [simp] f
attribute [local simp] g
variable {s : Set α} (h : ∀ x in s, p x)
open D in #check 1
set_option a.b true in
omit [I α] in
theorem first : p := h
include h
#guard_msgs (drop error) in
mutual
theorem second : p := h
end
theorem third : p := h
"""


def test_scope_lists_commands_in_effect():
    shared_commands = ["universe u", "open A\n  B (c d)", "namespace X.Y", "end Y", "open scoped C"]
    shared_commands += [
        'local notation "local_only" => 2',
        "attribute [local simp] g",
        "variable {s : Set α} (h : ∀ x in s, p x)",
    ]
    assert get_scope_texts(SCOPED_SOURCE, "X.first") == [*shared_commands, "set_option a.b true in", "omit [I α] in"]
    assert get_scope_texts(SCOPED_SOURCE, "X.second") == [*shared_commands, "include h", "#guard_msgs (drop error) in"]
    assert get_scope_texts(SCOPED_SOURCE, "X.third") == [*shared_commands, "include h"]
    flags = [
        (declaration.under_guard_msgs, declaration.mutual_block_span is not None)
        for declaration in read_outline(SCOPED_SOURCE).declarations
    ]
    assert flags == [(False, False), (True, True), (False, False)]


def test_exit_command_ends_outline():
    text = '-- #exit\ndef a := "#exit"\n#exit\n#exit'
    assert read_outline(text).exit_offset == text.index("\n#exit") + 1


def test_header_imports_are_parsed():
    text = "\ufeff/- a /- b -/ -/ module -- c\r\nprelude\n"
    text += "public meta import all «A».«b c»\nimport D import E\npublic section"
    header = read_header(text)
    assert header.is_module
    assert [(clause.module, clause.line) for clause in header.imports] == [("A.«b c»", 3), ("D", 4), ("E", 4)]
    assert text[header.start :].startswith("module")
    assert text[header.end :] == "\npublic section"
    assert read_header("/-! doc -/\nimport A").imports == ()
    assert read_header("-- import A\ndef module := 1").end == 0


def test_names_print_as_in_lean():
    assert split_name("A.«b.c».«»") == ["A", "b.c", ""]
    assert format_lean_name(["α₁'", "sorry", "1st", "λ", "a.b", "x?"]) == "α₁'.sorry.«1st».«λ».«a.b».x?"
    assert qualify_name("A", "_root_.«b»") == "b"


def test_tokens_ignore_comments_and_layout():
    def get_token_texts(text):
        return [token.text for token in read_tokens(text)]

    assert get_token_texts("/-- d -/ def f:=a+-b -- c\r\n") == get_token_texts("def  f :=\n  a + /- c -/ -b")
    assert get_token_texts('f "a  b" 1.5') == ["f", '"a  b"', "1.5"]
    assert get_token_texts('s!"a {x.1} b"') == ["s!", '"a {', "x", ".", "1", '} b"']
    assert find_identifiers('xx «A».b "macro" -- syntax\n (h).c', 3) == {"A.b", "h", "c"}
    assert [(token.kind, token.offset) for token in read_tokens("a 'b' 2", 2)] == [("literal", 2), ("number", 6)]
