sources += files(
  'dram_energy.c',
  'energy.c',
  'energy_term.c',
  'meter.c',
)
