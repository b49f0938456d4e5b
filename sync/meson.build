sources += files(
  'barrier.c',
  'ffts.c',
  'flags.c',
  'flags_report.c',
  'leftovers.c',
)
subdir('checker')
