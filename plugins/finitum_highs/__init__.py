"""Linear, integer and quadratic programs on HiGHS."""
