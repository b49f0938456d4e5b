sources += files(
  'complete.c',
  'describe.c',
  'explain.c',
  'list.c',
  'man_page.c',
  'netlist.c',
  'options.c',
  'print.c',
  'report.c',
  'simulate.c',
  'sweep.c',
  'wave.c',
)
