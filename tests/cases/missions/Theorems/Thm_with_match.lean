theorem with_match (b : Bool) : (match b with | true => 1 | false => 0) = b.toNat := by sorry
