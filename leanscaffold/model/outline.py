"""The data types of a Lean file's outline: its imports, declarations, commands and sorries, parsed without Lean.

Offsets index the text that `read_outline` received. Lines start at 1. Columns start at 0 and count characters, as in
Lean.
"""

import msgspec

Span = tuple[int, int]  # `text[start:end]`


class Import(msgspec.Struct, frozen=True):
    module: str  # as Lean prints it
    line: int
    start: int = 0  # the span includes `public`, `meta` and `all`
    end: int = 0


class Header(msgspec.Struct, frozen=True):
    is_module: bool = False
    imports: tuple[Import, ...] = ()
    start: int = 0  # of its first token, after any leading comments
    end: int = 0  # of its last token; both are 0 if there is no header


class Declaration(msgspec.Struct, frozen=True, gc=False):
    """A declaration as written. Its span runs from its docstring or first modifier to its last token."""

    name: str | None  # in full, as Lean prints it; None for an `example` or an anonymous instance
    # theorem, lemma, def, irreducible_def, abbrev, instance, structure, class, inductive, coinductive, opaque,
    # axiom or example. Both `class inductive` and `class abbrev` count as `class`.
    keyword: str
    modifiers: tuple[str, ...]  # private, public, protected, noncomputable, unsafe, partial, local, ...
    line: int  # of the keyword
    start: int
    end: int
    under_guard_msgs: bool = False  # under `#guard_msgs in`, so an error in it does not fail the build
    keyword_offset: int = 0
    name_span: Span = (0, 0)  # of the name as written, without `.{u}`; empty, after the keyword, if it has none
    signature_end: int = 0  # the offset of the `:=`, `where` or `|` that begins its body; `end` if it has none
    docstring: Span | None = None  # with its `/--` and `-/`
    attributes: Span | None = None  # with its `@[` and `]`
    namespace: str = ""  # the enclosing namespace, as Lean prints it
    scope_command_index: int = -1  # see `Outline.get_scope_commands`
    mutual_block_span: Span | None = None  # the enclosing block, from `mutual` to `end`


class Command(msgspec.Struct, frozen=True, gc=False):
    """A top-level command that is not a declaration. Its span is defined like a declaration's."""

    keyword: str  # namespace, section, end, open, variable, notation, #check, /-!, a user-defined keyword, ...
    modifiers: tuple[str, ...]
    line: int
    start: int
    end: int
    name: str = ""  # what follows `namespace`, `section` or `end`, as Lean prints it
    ends_with_in: bool = False  # it ends with `in`, so it applies to the next command only
    affects_scope: bool = False  # it applies until its section ends, and `Outline.get_scope_commands` lists it
    namespace: str = ""  # the enclosing namespace
    scope_command_index: int = -1  # see `Outline.get_scope_commands`


class Sorry(msgspec.Struct, frozen=True):
    """A `sorry`, `admit` or `stop` that is code."""

    line: int
    column: int
    offset: int
    keyword: str = "sorry"


class Outline(msgspec.Struct, frozen=True):
    is_module: bool = False
    imports: tuple[Import, ...] = ()
    declarations: tuple[Declaration, ...] = ()  # including those after `#exit`
    sorries: tuple[Sorry, ...] = ()
    exit_offset: int | None = None  # of the first `#exit` that is code
    commands: tuple[Command, ...] = ()  # all other commands in order, except a block's `mutual` and `end`

    def get_scope_commands(self, node: Declaration | Command) -> list[Command]:
        """Return the commands in effect at `node`, in order. Repeating them before it reproduces its scope.

        They are the open `namespace` and `section` commands; the `open`, `variable`, `universe`, `set_option`,
        `include`, `omit`, local notation and local attributes in them; and any prefixes such as `open X in`. Each
        `scope_command_index` field is the index in `commands` of the last of these, which keeps memory linear.
        """
        scope_commands = []
        while node.scope_command_index >= 0:
            node = self.commands[node.scope_command_index]
            scope_commands.append(node)
        return scope_commands[::-1]
