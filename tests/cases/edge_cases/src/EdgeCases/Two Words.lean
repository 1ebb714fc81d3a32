theorem spaced : True := sorry
