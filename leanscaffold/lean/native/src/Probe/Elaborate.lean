import Probe.Json

/-!
`probe elaborate`: runs one file as Lake would, but keeps what a failed build discards: the constants that did
elaborate, and the goal at each sorry. This runs the file's code, so it is a process of its own.
-/
namespace Probe
open Lean Elab

structure ElaborateRequest where
  searchPath : List String
  /-- The path that the code sees as its own. The file is not read. -/
  fileName : String
  text : String
  /-- As in the output of `lake setup-file`. -/
  setup : ModuleSetup
  outputDirectory : String
  deriving FromJson

private def collectGoals (fileMap : FileMap) (tree : InfoTree) : IO (Array Json) := do
  let sorries := tree.foldInfo (init := #[]) fun context info sorries => match info with
    | .ofTermInfo term => if term.stx.isOfKind ``Parser.Term.sorry then sorries.push (context, term) else sorries
    | _ => sorries
  sorries.filterMapM fun (context, term) => (·.toOption.join) <$> EIO.toBaseIO do
    let some position := term.stx.getPos? | return none
    let goal ← context.runMetaM term.lctx do
      Meta.ppGoal (← Meta.mkFreshExprMVar (← instantiateMVars (← Meta.inferType term.expr))).mvarId!
    return some (mkCompactObject [("at", positionToJson (fileMap.toPosition position)), ("text", toString goal)])

private def writeResult (directory : System.FilePath) (messages : MessageLog) (fields : List (String × Json)) : IO Unit := do
  let messages ← (messages.toArray.filter (!·.isSilent)).mapM (·.toJson)
  IO.FS.writeFile (directory / "result.json") (mkCompactObject (("messages", .arr messages) :: fields)).compress

/-- Makes the module data that the probe reads: the constants and their ranges, without other extension entries. -/
private unsafe def mkConstantData (env : Environment) : ModuleData :=
  let constants := env.toKernelEnv.constants.foldStage2 (fun constants _ info => constants.push info) #[]
  let ranges := constants.filterMap fun info => (declRangeExt.find? env info.name (level := .server)).map (info.name, ·)
  { (default : ModuleData) with
    imports := env.header.imports, constants, constNames := constants.map (·.name)
    entries := #[(declRangeExt.name, unsafeCast ranges)] }

/-- Writes `constants.olean`, and `result.json` with the messages, the command positions and the goals. -/
def writeElaboration (directory : System.FilePath) (state : IncrementalState) : IO Unit := do
  let fileMap := state.inputCtx.fileMap
  let env := state.commandState.env
  saveModuleData (directory / "constants.olean") env.mainModule (unsafe mkConstantData env)
  let commands := state.commands.filterMap (·.getPos?.map fileMap.toPosition)
  let goals ← state.commandState.infoState.trees.toArray.flatMapM (collectGoals fileMap)
  writeResult directory state.commandState.messages
    [("imports_loaded", true), ("command_positions", .arr (commands.map positionToJson)), ("goals", .arr goals)]

def getElaborationOptions (setup : ModuleSetup) : Options := Elab.async.setIfNotSet setup.options.toOptions true

/-- Elaborates the commands after the header, in the imported `env`. Unchanged commands of `previousState?` are reused. -/
def elaborateCommands (env : Environment) (setup : ModuleSetup) (options : Options) (input : Parser.InputContext)
    (parserState : Parser.ModuleParserState) (previousState? : Option IncrementalState := none) : IO IncrementalState := do
  let env := (env.setMainModule setup.name).setModulePackage setup.package?
  let initialState := Command.mkState env {} (← Language.Lean.reparseOptions options)
  IO.processCommandsIncrementally input parserState { initialState with infoState.enabled := true } previousState?

def runElaborate : IO Unit := do
  let { searchPath, fileName, text, setup, outputDirectory } : ElaborateRequest ← receiveRequest
  searchPathRef.set (searchPath.map (⟨·⟩))
  unsafe enableInitializersExecution
  setup.dynlibs.forM loadDynlib
  let input := Parser.mkInputContext text fileName
  let (header, parserState, messages) ← Parser.parseHeader input
  let options := getElaborationOptions setup
  let (env, messages) ← processHeader header options messages input
    (plugins := setup.plugins) (leakEnv := true) (mainModule := setup.name)
  if messages.hasErrors then return ← writeResult outputDirectory messages []
  let state ← elaborateCommands env setup options input parserState
  writeElaboration outputDirectory { state with commandState.messages := messages ++ state.commandState.messages }

end Probe
