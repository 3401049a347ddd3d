"""Linear, integer and quadratic programs on SCIP."""
