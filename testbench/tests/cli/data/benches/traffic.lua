-- The chip makes its own traffic.
simulate()
