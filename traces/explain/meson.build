sources += files(
  'advice.c',
  'causes.c',
  'compare.c',
  'explain.c',
  'lanes.c',
  'loads.c',
  'needless.c',
  'study.c',
  'text.c',
  'traffic.c',
  'trail.c',
  'walk.c',
)
