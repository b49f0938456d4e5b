sources += files(
  'elaborate.c',
  'findings.c',
  'link.c',
  'loop.c',
  'module.c',
  'netlist.c',
  'overrides.c',
  'probe.c',
  'sim.c',
  'store.c',
  'wheel.c',
)
