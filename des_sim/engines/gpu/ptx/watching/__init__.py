"""How a launch of PTX looks to the debugger and the recordings.

Values are computed before timing and not kept. They are rebuilt on demand, by running the
interpreter again up to what the SMs have issued.
"""
