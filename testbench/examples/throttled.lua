-- The bandwidth that the plugin throttle.c lets through.
chip("throttled_chip.lua")
simulate()
report("GB_per_s", stat("throttle.bytes") / (stat("traffic.elapsed") / 1000))
