import Lean

/-! The output of the `lean` program for an elaborated file, byte for byte. -/
namespace Worker
open Lean Elab Language

/-- Pairs the messages of each snapshot with the syntax of the command that they belong to. -/
private partial def collectMessages (tree : SnapshotTree) (command? : Option Syntax) :
    StateM (Array (Option Syntax × MessageLog)) Unit := do
  modify (·.push (command?, tree.element.diagnostics.msgLog))
  for child in tree.children do collectMessages child.get (child.stx? <|> command?)

/--
Returns the snapshots that `lean` would have. An elaboration that can be resumed also has the syntax of each command,
and a snapshot for each step within it, whose messages and info trees are repeated in those of the whole command.
-/
private partial def getCommandLineSnapshots (command : Lean.CommandParsedSnapshot)
    (previousCommands : Array (SnapshotTask SnapshotTree) := #[]) : SnapshotTree :=
  let stx := if Parser.isTerminalCommand command.stx then command.stx else .missing
  let steps := (toSnapshotTree command.elabSnap).children.extract 1
  let children := steps.map fun step => { step with stx? := step.stx?.map fun _ => stx }
  let elaborationTree : SnapshotTree := ⟨command.elabSnap.toSnapshot, children⟩
  let commands := previousCommands.push (.finished none ⟨command.toSnapshot, #[.finished stx elaborationTree]⟩)
  match command.nextCmdSnap? with
  | some next => getCommandLineSnapshots next.get commands
  | none => ⟨{ diagnostics := .empty }, commands⟩

/-- Writes `module.olean`, `module.ilean` and `module.c` for a file without errors. -/
def writeArtifacts (directory : System.FilePath) (header : HeaderSyntax) (state : IncrementalState) : IO Unit := do
  let { fileName, fileMap, .. } := state.inputCtx
  let env := state.commandState.env
  let snapshots := getCommandLineSnapshots state.initialSnap
  let messages := (collectMessages snapshots none |>.run #[]).2
  writeModule (← Linter.recordLints fileMap env messages) (directory / "module.olean")
  let trees := snapshots.getAll.filterMap (·.infoTree?)
  let (references, decls) ← (Server.findModuleRefs fileMap trees (localVars := false)).toLspModuleRefs
  let index : Server.Ilean := { module := env.mainModule, directImports := Server.collectImports header, references, decls }
  IO.FS.writeFile (directory / "module.ilean") (toJson index).compress
  let code ← (Compiler.LCNF.emitC env.mainModule).toIO' { fileName, fileMap := default } { env }
  IO.FS.writeFile (directory / "module.c") code

end Worker
