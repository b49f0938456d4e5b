sources += files(
  'block.c',
  'event_queue.c',
  'reader.c',
  'scan.c',
)
