sources += files(
  'dispatch.c',
)
