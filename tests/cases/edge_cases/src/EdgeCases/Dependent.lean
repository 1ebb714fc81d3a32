import Outside
namespace Dependent
theorem usesDependencySorry : 1 = 2 := Outside.usesSorry.symm
theorem box (b : Outside.Box) : b = b := rfl
theorem usesAxiom : 4 = 3 := Outside.customAxiom.symm
theorem fine : 1 = 1 := Outside.fine
def usesPartial : Nat := Outside.partialWithSorry 0
theorem unfolded : Outside.pair.1 = 1 := by unfold Outside.pair; rfl
end Dependent
