-- A single MLU Core as its host's coprocessor: no card, cluster, SRAM or L2. It models no real product.
require("lib.mlu").build { sram = false, l2 = false, channels = assumed(2), submit_latency = assumed("1us") }
