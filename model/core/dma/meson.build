sources += files(
  'mte.c',
  'mte_commands.c',
  'mte_flows.c',
  'mte_routes.c',
  'mte_scratchpad.c',
  'nddma.c',
  'quantize.c',
  'reshape.c',
  'rob.c',
  'tiles.c',
)
