subdir('netlist')
subdir('sandbox')
