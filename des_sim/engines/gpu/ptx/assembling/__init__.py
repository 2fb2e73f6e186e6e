"""What ptxas would make of a program: which machine instructions it issues, and in what order."""
