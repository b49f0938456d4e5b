sources += files(
  'directory.c',
  'ha.c',
  'ha_flow.c',
  'l2.c',
  'l2_commands.c',
  'l2_flow.c',
  'l2_lines.c',
  'l2_lost_writes.c',
  'l2_untimed.c',
)
