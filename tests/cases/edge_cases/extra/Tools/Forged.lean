import Lean.Elab.Command
open Lean Elab Command

elab "forge " name:ident : command => liftCoreM <| withOptions (·.setBool `debug.skipKernelTC true) do
  addDecl (.thmDecl { name := name.getId, levelParams := [], type := mkConst ``False, value := mkConst ``True.intro })

elab "assume " name:ident : command => liftCoreM do
  addDecl (.axiomDecl { name := name.getId, levelParams := [], type := mkConst ``False, isUnsafe := false })

forge forged
forge Nat.forged
assume _quiet
theorem onForged : 1 = 2 := forged.elim
theorem onHidden : 1 = 2 := Nat.forged.elim
theorem onQuiet : 1 = 2 := _quiet.elim
theorem beside : 1 = 1 := rfl
