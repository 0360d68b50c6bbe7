"""The parts of the speed benchmark.

A job is a function of a ``Case``. It puts the input in the form that its library takes, outside
the clock, and returns the function to time. Libraries are imported inside the jobs, so that each
process holds only what its job needs.
"""
