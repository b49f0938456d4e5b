sources += files(
  'launcher.c',
)
