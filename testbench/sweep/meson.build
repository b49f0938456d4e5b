sources += files(
  'grid.c',
  'journal.c',
  'metadata.c',
  'pool.c',
  'progress.c',
  'record.c',
  'results.c',
  'sensitivity.c',
  'slurm.c',
  'sweep.c',
  'table.c',
  'table_summary.c',
)
