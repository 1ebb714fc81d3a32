"""Hypothesis strategies for Lean text: valid files with decoy keywords in comments and literals, and corrupted ones.

In a template, `$name` is a choice from `_TEMPLATES[name]`, and `§` is a fresh number.
"""

import os
import re
from itertools import count

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

_TEMPLATES = {
    "decoy": [
        "sorry",
        "theorem x : p := by admit",
        "end A",
        "namespace B",
        "def y := stop",
        "#exit",
        "'",
        "«",
        "(",
        "|",
    ],
    "comment": ["/- $decoy -/", '/- " $comment $decoy -/', "/- -- $decoy -/", "/-\n$decoy\n-/"],
    "_": [" "] * 6 + [" $comment ", "\n        ", ' -- $decoy " /-\n        '],
    "text": [
        '"$decoy"',
        '"\\" $decoy \\\\"',
        '"-- /- $decoy"',
        '"\n$decoy {sorry}"',
        'r"$decoy\\"',
        'r#"" $decoy "#',
        'r##""# $decoy"##',
        's!"$decoy {$nat} \\{ sorry }"',
        's!"{$text}$decoy{$nat}"',
    ],
    "char": ["'\"'", "'\\''", "'«'", "'('", "'{'", "'\\\\'", "'\\x22'", "'|'", "'𝔸'"],
    "nat": [
        *("0", "1", "(sorry : Nat)", "($text).length", "($char).toNat", "($nat +$_$nat)", "(by $tactics : Nat)"),
        "(let stop := $nat; stop)",
        "((fun admit => admit) $nat)",
        "(let «sorry def» := 1; «sorry def»)",
        "(let sorry' := 1; sorry')",
        "(`sorry).hash.toNat",
        "(``Nat.succ).hash.toNat",
        '(dbg_trace "$decoy {$nat}"; 1)',
        "(match ($nat : Nat) with | 0 => 1 | stop + 1 => stop)",
        "({ start := 0, stop := 2, step_pos := by decide : Std.Legacy.Range }).stop",
        "(open Nat in succ 1)",
    ],
    "tactics": [
        *("exact $nat", "sorry", "admit", "stop skip", "skip; $tactics", "($tactics)", "· $tactics"),
        *("all_goals $tactics", "skip <;> $tactics", "first | fail | $tactics", "open Nat in $tactics"),
        *("have stop := 1; exact stop", "cases () with | unit => $tactics", "set_option maxRecDepth 900 in $tactics"),
    ],
    "claim": [
        *("True", "$nat = $nat", "let x := $nat; x = 1", "have x : Nat := $nat; x < x", "$text = $text"),
        "match 1 with | 0 => True | _ => $nat = 1",
        "match 1, 2 with\n      | 0, _\n      | _, 0 => True\n      | _, _ => False",
        "(true || false) ∧ ([1] |>.length) = 1",
        "∀ f : Nat → Nat, f = fun x => x",
        "∀ f : Nat → Nat, f = fun | 0 => 1 | _ => 0",
        "∃ n : { n : Nat // n > 0 }, n.1 = $nat",
    ],
    "proof": ["sorry", "by sorry", "by\n  skip\n  admit", "by\n  stop\n  rfl", "by\n  · admit"],
    "name": ["a§", "α§'", "theorem§", "Sub.b§?", "«def §»", "«c§».«d.e»", "_root_.r§", "end§", "sorry_§"],
    "type_name": ["T§", "Sub.T§", "«class §»"],
    "binders": ["", " (n : Nat := $nat)", " {stop : Nat}$_(h : stop = 1 := by rfl)", " [Inhabited Nat]"],
    "doc": ["", "", "/-- $decoy -/\n", "/-- $comment -/ "],
    "prefix": [""] * 4 + ["open Nat in\n", "set_option maxRecDepth 900 in ", "variable (v : Nat) in\n"],
    "visibility": ["", "", "private ", "private\n"],
    "command": [
        "$prefix$doc$visibility\0theorem$_$name$binders :$_$claim :=$_sorry",
        "$prefix$doc@[simp]\n$visibility\0theorem $name : $nat + 0 = 1 := $proof",
        "$doc\0theorem $name$binders :\n    $claim := $proof",
        "theorem $name : ∀ n : Nat, n = $nat\n  | 0 => sorry\n  | _ + 1 => by admit",
        "theorem $name : True ∧ 1 = $nat where\n  left := trivial\n  right := sorry",
        "$prefix$doc$visibility\0noncomputable def$_$name$binders : Nat :=$_$nat",
        "$doc@[inline, reducible] def $name : Nat := by $tactics",
        "def f§ : Nat := go\nwhere\n  $doc\0go : Nat := $nat",
        "abbrev $name := $text",
        "def x§.{u} (α : Type u) := α",
        "my_command $nat",
        "$doc\0my_command 1",
        "opaque $name : Nat",
        "axiom $name : $claim",
        "$prefix\0example : Nat := $nat",
        "instance : Inhabited Nat := ⟨$nat⟩",
        "instance (priority := low) i§ : Inhabited Nat where\n  default := $nat",
        "$doc\0structure $type_name where\n  $doc\0stop : Nat := $nat\n  private admit : Nat",
        "inductive U§ where\n  $doc| theorem\n  | sorry\n  | end (n : Nat)",
        "class $type_name where\n  field : Nat",
        "class inductive $type_name | one",
        "mutual\n$doc\0def f§ : Nat := $nat\ndef g§ : Nat := $proof\nend",
        "deriving instance Inhabited for PUnit",
        "attribute [local instance] instInhabitedNat",
        'macro "m§" : command => `(theorem q : True := trivial\ndef r := (1 : Nat))',
        'notation "n§" => (1 : Nat)',
        'syntax "s§" "theorem" : term',
        *("open Nat", "open List hiding map", "variable (w : Nat)", "universe w§", "#check $nat", "/-! $decoy -/"),
        "$comment",
    ],
}
# In a template, `\0` expands to nothing and ends the preceding `$name`, and `$_` is whitespace or a comment.
_PLACEHOLDER = re.compile(r"\$(_|[a-z]+(?:_name)?)|§|\0")
_SECTIONS = [("namespace", "A"), ("namespace", "B.C"), ("namespace", "«D E»"), ("section", "S"), ("section", "")]
_TOKENS = """theorem def lemma instance structure class inductive example mutual end namespace section open variable
    include omit universe set_option attribute deriving private scoped local notation import module in where by do let
    have match with fun first if then else sorry admit stop #exit #check #guard_msgs hiding throwError throwErrorAt
    trace[ _root_. Type Sort max x A.b α 1 _ := : => | || ; <;> · , . .{ * ∀ ∑ → ← ( ) [ ] { } ⟨ ⟩ ⦃ ⦄ @[ `( ` « » '
    'a' " \\ r" r#" "# # s!" -- /- -/ /-- /-! <p> </p>"""
_FRAGMENTS = [*_TOKENS.split(), "\n  ", "\n\n", "\r\n", *" \n\t\xa0\ufeff\0\x01\x02\x03\x0c\u2028𝔸"]


def make_hypothesis_settings(example_count):
    """Return deterministic settings for `example_count` examples, multiplied by `$FUZZ_FACTOR`."""
    return settings(
        max_examples=example_count * int(os.environ.get("FUZZ_FACTOR", "1")),
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


@st.composite
def generate_valid_file(draw, command_count=12):
    """Generate a file that elaborates without an error."""
    numbers = count()

    def expand_placeholder(placeholder):
        if placeholder[1]:
            return _PLACEHOLDER.sub(expand_placeholder, draw(st.sampled_from(_TEMPLATES[placeholder[1]])))
        return str(next(numbers)) if placeholder[0] == "§" else ""

    commands, open_names = ['macro (docComment)? "my_command" term : command => `(example := 1)'], []
    for _ in range(command_count):
        action = draw(st.sampled_from(["stay", "stay", "stay", "open", "close"]))
        if action == "open":
            keyword, name = draw(st.sampled_from(_SECTIONS))
            commands.append(f"{keyword} {name}")
            open_names += name.split(".") if draw(st.booleans()) else [name]
        elif action == "close" and open_names:
            commands.append(f"end {open_names.pop()}")
        commands.append(_PLACEHOLDER.sub(expand_placeholder, "$command"))
    return "".join(command + draw(st.sampled_from(["\n", "\n\n", " -- sorry\n"])) for command in commands)


def generate_fragments(min_size, max_size):
    """Generate a sequence of arbitrary Lean tokens."""
    fragment = st.tuples(st.sampled_from(_FRAGMENTS), st.sampled_from(["", " ", " ", "\n"])).map("".join)
    return st.lists(fragment, min_size=min_size, max_size=max_size).map("".join)


@st.composite
def generate_corrupted_file(draw):
    """Generate a valid file with some spans replaced by arbitrary tokens."""
    text = draw(generate_valid_file(5))
    for _ in range(draw(st.integers(1, 8))):
        start = draw(st.integers(0, len(text)))
        text = text[:start] + draw(generate_fragments(0, 3)) + text[start + draw(st.sampled_from([0, 1, 5, 40])) :]
    return text
