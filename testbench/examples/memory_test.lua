-- Runs the plugin memory_tester.c, and checks that every line was read back.
chip("memory_test_chip.lua")
local lines = param("expected_lines", 64, "the value of memory_tester.lines")
simulate()
check(stat("memory_tester.verified_lines") == lines, "some lines were not read back unchanged")
