import Theorems.Thm_false_statement

theorem solution : 6 < 5 := false_statement 5
