/-! Elaborates a text one command at a time, so that constants and messages can be attributed to commands. -/
namespace Lean.Elab.Leanscaffold

structure ElaboratedCommand where
  stx : Syntax
  state : Command.State

/-- Returns each command of `text` with the state after it, which has only that command's messages and info trees. -/
def elaborateText (text : String) (initialState : Command.State) : IO (Array ElaboratedCommand) := do
  let inputCtx := Parser.mkInputContext text "<input>"
  let rec loop : Nat → Command.State → Parser.ModuleParserState → Array ElaboratedCommand → IO (Array ElaboratedCommand)
    | 0, _, _, commands => pure commands
    | fuel + 1, state, parserState, commands => do
      let scope := state.scopes.head!
      let context := { scope with env := state.env, options := scope.opts }
      let (stx, nextParserState, messages) := Parser.parseCommand inputCtx context parserState {}
      let commandState := { state with messages := {}, infoState := { enabled := true } }
      let (_, result) ← (Frontend.elabCommandAtFrontend stx { inputCtx }).run
        { commandState, parserState := nextParserState, cmdPos := parserState.pos }
      let state := { result.commandState with messages := messages ++ result.commandState.messages }
      if Parser.isTerminalCommand stx then pure (commands.push ⟨stx, state⟩)
      else loop fuel state nextParserState (commands.push ⟨stx, state⟩)
  loop (text.length + 1) initialState {} #[]

/-- Returns the state after `text`, or `none` if it has an error. -/
def tryElaborate (text : String) (initialState : Command.State) : IO (Option Command.State) := do
  let commands ← elaborateText text initialState
  return if commands.any (·.state.messages.hasErrors) then none else commands.back?.map (·.state)

def getErrors (commands : Array ElaboratedCommand) : IO (Array Json) :=
  (commands.flatMap (·.state.messages.toArray.filter (·.severity == .error))).mapM fun message =>
    return Json.mkObj [("line", toJson message.pos.line), ("text", toJson (← message.data.toString))]

def positionToJson (fileMap : FileMap) (stx : Syntax) : Json :=
  let position := fileMap.toPosition (stx.getPos?.getD 0)
  toJson (position.line, position.column)

/-- Returns whether Lean generated `name` on demand, in which case any later command could generate it again. -/
def isGeneratedOnDemand (env : Environment) (name : Name) : Bool :=
  isReservedName env name || (declRangeExt.find? env name).isNone && (privateToUserName name).isInternalDetail

def getModuleName (env : Environment) (name : Name) : Option Name :=
  (env.getModuleIdxFor? name).map fun index => env.header.modules[index.toNat]!.module

def getInitialState : Command.CommandElabM Command.State :=
  return Command.mkState (← getEnv) {} (Elab.async.set (← getOptions) false)

end Lean.Elab.Leanscaffold
