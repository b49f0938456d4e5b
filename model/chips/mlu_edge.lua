-- An edge part with no card: one MLU cluster on its host's own bus. It models no real product.
require("lib.mlu").build { clusters = assumed(1), channels = assumed(4), submit_latency = assumed("1us") }
