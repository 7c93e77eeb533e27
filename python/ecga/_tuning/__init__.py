"""`ecga tune`: a space from a file, a program as the objective, and a report."""
