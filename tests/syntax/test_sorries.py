"""Detection of the `sorry`, `admit` and `stop` tokens that are code. A `¡` marks each expected one."""

import pytest

from leanscaffold.syntax.outline import read_outline


@pytest.mark.parametrize(
    "marked",
    [
        "def a := (h.sorry, (h).sorry, .sorry, `sorry, ``sorry, sorry', sorry!, sorry₁, αsorry, x1sorry, sorry.x)",
        "def a := (xs[i]'¡sorry, !¡sorry, 0..¡sorry, ¡sorry.1, ¡sorryᶜ, λ_=>¡sorry)",
        'syntax "sorry" : term\nnotation "admit" => ¡sorry',
        'def a := m!"sorry {f "sorry" s!"{¡sorry}"} \\{sorry} { {x := ¡sorry} }" ++ "{sorry}"',
        'def a := throwError "a {¡sorry}"\ndef b := dbg_trace "{¡sorry}"; panic! "{sorry"\ndef c := ¡sorry',
        'def a := throwErrorAt stx[0] "{¡sorry}"\ndef b := throwErrorAt (f x) "{¡sorry}"',
        'def a := do trace[Meta.x] "{¡sorry}"; throwError m!"{¡sorry}"; IO.println "{sorry}"',
        'def a := (r##"a"# sorry"##, for"sorry\\"", ¡sorry)',
        "def a := ('\\'', '\"', f' '\"', '«', '\\\\', ¡sorry, '»')",
        "def a := x /--/ sorry -/ ¡sorry /-/ sorry -/",
        "inductive T | sorry | b (n : Fin (by first | ¡sorry))",
        'macro "a" : tactic => `(tactic| ¡admit)\nmacro "b" : tactic => `(tactic| (skip; ¡stop rfl))',
        "def a (stop : Nat) := by\n  exact f\n    stop\ndef b :=\n  let admit := 1\n  admit",
        "structure R where\n  start : Nat := by exact 0\n  stop : Nat\n  admit (n : Nat) : Bool",
        "def a (h : p := by simp) : Nat :=\n  stop",
        "def a :=\n  have : p := by simp\n  stop",
        "def a := if c then by simp else stop",
        "def a : Nat → Nat\n  | 0 => by exact 1\n  | _ => stop",
        "def a := by\n  exact (stop, fun _ => stop, ⟨admit, stop⟩)\n  intro stop\n  simp [admit]\n  exact admit",
        "def a := by\n  let x :=\n  stop\n  exact match x with\n  | 0 => stop\n  | _ => admit",
        "def a := by\n  exact let x := 1; stop",
        "theorem a : p := by\n  constructor <;> ¡admit",
        "theorem a : p := by\n  · ¡admit\n  . skip\n    ¡stop\n    rfl\n  case x => ¡admit\n  all_goals ¡admit",
        "theorem a : p := by cases h with\n  | a => ¡admit\n  | b =>\n    skip\n    ¡admit\n  | c => ¡stop rfl",
        "theorem a : p := by\n  induction n with\n  | zero => rfl\n  | succ n ih => ¡admit",
        "theorem a : p := by first | fail | cases h with | a => ¡admit | b => all_goals ¡admit",
        "theorem a : p := by first | · try rfl | ¡admit",
        "def a := (by ¡admit : Nat)",
        "theorem a : p := by first | rfl | ¡admit",
        "theorem a : p := by\n  first\n  | rfl\n  | ¡admit",
        "theorem a : p := by\n  have h : q := by\n    ¡admit\n  ¡admit",
        "theorem a : p := by\n  if h : c then ¡admit else ¡admit",
        "theorem a : p := by\n  split <;> [¡admit; ¡admit]",
        "theorem a : p := ⟨by ¡admit, by iterate 2 ¡admit⟩\ndef f := g\ndecreasing_by ¡admit",
        "theorem a : p := by\n  rintro (a | b)\n  open A in ¡admit",
        "theorem a : p := by\r\n  skip -- sorry\r\n  ¡admit\r\n",
        "theorem a : p := by\nskip\n¡admit",
    ],
)
def test_sorry_offsets(marked):
    pieces = marked.split("¡")
    expected = [len("".join(pieces[: count + 1])) for count in range(len(pieces) - 1)]
    assert [sorry.offset for sorry in read_outline("".join(pieces)).sorries] == expected


def test_columns_count_characters():
    sorries = read_outline("\ufeffdef 𝔸 := sorry\r\n/- a\r\n -/ def b := by admit").sorries
    assert [(sorry.line, sorry.column, sorry.keyword) for sorry in sorries] == [(1, 9, "sorry"), (3, 16, "admit")]
