import Definitions.Def_shape
namespace Geo
theorem square : Shape.big ⟨4⟩ := by sorry
end Geo
