import Lake
open Lake DSL

package edge_cases

require outside from "dependency"

lean_lib EdgeCases where
  srcDir := "src"
  leanOptions := #[⟨`autoImplicit, false⟩]

lean_lib Tools where
  srcDir := "extra"
