sources += files(
  'compute.c',
  'fetcher.c',
  'pipe.c',
  'unit_flag.c',
  'unit_marks.c',
)
subdir('dma')
subdir('launcher')
subdir('matrix')
subdir('scalar')
subdir('simt')
subdir('vector')
