import Probe.Inspect
import Probe.Elaborate
import Worker.Artifacts
import Worker.Snapshot

/-!
`probe worker`: a tree of processes that share imports through `fork`.

Each process reads one request from its socket. After `import` or `prefix` it is a fork server: it forks a child for
each socket that it is sent, and reads nothing from its children. `leanscaffold/lean/workers/` is the other end.
-/
namespace Worker
open Lean Elab Probe

/-- Forks for each socket that arrives on standard input. Returns only in the child, with that socket as its input and output. -/
@[extern "leanscaffold_fork_children"]
private opaque forkChildren (isolate : Bool) (privateDirectory inputDirectory : @& String) : BaseIO Unit

/-- Sends standard output and standard error to files in `directory`, and starts the access log there. -/
@[extern "leanscaffold_redirect_output"]
private opaque redirectOutput (directory : @& String) : BaseIO Unit

/-- Writes to the socket, wherever standard output leads. -/
@[extern "leanscaffold_send_bytes"]
private opaque sendBytes (bytes : @& ByteArray) : BaseIO Unit

inductive Operation where
  /-- Imports the header of the text, and serves forks. -/
  | «import»
  /-- Elaborates the text, and serves forks that reuse its commands. -/
  | «prefix»
  /-- Does what `probe elaborate` does. -/
  | elaborate
  /-- Does what `lean` does under Lake. -/
  | compile
  /-- Does what `probe inspect` does. -/
  | inspect
  /-- Writes a snapshot of the imports. -/
  | save
  deriving FromJson, BEq

structure Request extends ElaborateRequest where
  operation : Operation
  /-- Whether each child gets its own namespaces, with an empty file system at `outputDirectory`. -/
  isolate : Bool
  /-- The directory with the files that `inspect` reads. Other children do not see it. -/
  inputDirectory : String
  /-- The saved import from which a root server, the first process of the tree, starts. -/
  snapshotDirectory? : Option String
  deriving FromJson

/-- Sends each file of `directory` as a line with its name and size, and then its content. -/
private def sendFiles (directory : System.FilePath) : IO Unit := do
  (← IO.getStdout).flush
  for entry in ← directory.readDir do
    unless ← entry.path.isDir do
      let content ← IO.FS.readBinFile entry.path
      sendBytes s!"{toJson (entry.fileName, content.size) |>.compress}\n".toUTF8
      sendBytes content
  sendBytes "\n".toUTF8

/-- Imports the header of `input`. Fails wherever `lean` would have a message about it. -/
private def loadHeader (imported : ImportedEnvironment) (setup : ModuleSetup) (options : Options) (input : Parser.InputContext) :
    IO (HeaderSyntax × Parser.ModuleParserState × ImportedEnvironment × Environment) := do
  let (header, parserState, messages) ← Parser.parseHeader input
  if HeaderSyntax.isModule header || messages.hasUnreported then throw (.userError "unsupported header")
  let (imports, headerPosition) := (HeaderSyntax.imports header, HeaderSyntax.startPos header)
  let imported ← imported.extend imports setup.options options
  let some env := imported.env? | throw (.userError "nothing was imported")
  let messages := checkDeprecatedImports env imports options input headerPosition messages header header
  if (checkModuleNamePortability setup.name input headerPosition messages).hasUnreported then throw (.userError "header warning")
  return (header, parserState, imported, env)

private partial def handleRequest (imported : ImportedEnvironment) (previousState? : Option IncrementalState := none)
    (previousAccessLog : ByteArray := {}) : IO Unit := do
  let request : Request ← receiveRequest
  let { operation, setup, outputDirectory, .. } := request
  if operation == .inspect then
    return ← runInspect imported.state imported.env? <| imported.env?.elim finalizeBaseEnv fun env state imports =>
      unsafe finalizeImportIncrementally env state imports {} (trustLevel := 0) (loadExts := false)
  if operation == .save then
    unsafe saveSnapshot imported outputDirectory
    return ← sendFiles outputDirectory
  let accessLog : System.FilePath := outputDirectory / "accesses"
  unless operation == .import do
    IO.FS.writeBinFile accessLog previousAccessLog
    redirectOutput outputDirectory
  searchPathRef.set (request.searchPath.map (⟨·⟩))
  let input := Parser.mkInputContext request.text request.fileName
  let options := getElaborationOptions setup
  let imported ← request.snapshotDirectory?.elim (pure imported) fun directory => unsafe loadSnapshot directory options
  let .ok (header, parserState, imported, env) ← (loadHeader imported setup options input).toBaseIO
    | if operation == .compile || operation == .elaborate then
        IO.FS.writeFile (outputDirectory / "needs-plain-lean") ""
        sendFiles outputDirectory
  let serveForks (previousState? : Option IncrementalState) (accessLogContent : ByteArray) := do
    sendBytes s!"{env.header.modules.size}\n".toUTF8
    forkChildren request.isolate outputDirectory request.inputDirectory
    handleRequest imported previousState? accessLogContent
  if operation == .import then return ← serveForks none {}
  let options := if operation == .compile then internal.cmdlineSnapshots.setIfNotSet options true else options
  let state ← elaborateCommands env setup options input parserState previousState?
  if operation == .prefix then
    discard <| IO.wait state.commandState.env.checked
    return ← serveForks state (← IO.FS.readBinFile accessLog)
  if operation == .compile then
    let hasErrors ← (Language.toSnapshotTree state.initialSnap).runAndReport options (json := true)
    if hasErrors then writeElaboration outputDirectory state else writeArtifacts outputDirectory header state
  else
    writeElaboration outputDirectory state
  sendFiles outputDirectory

def runWorker : IO Unit := handleRequest {}

end Worker
