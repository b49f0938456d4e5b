sources += files(
  'aa.c',
  'address_map.c',
  'biu.c',
  'channel.c',
  'crossbar.c',
  'page_walk.c',
  'proxy.c',
  'ring.c',
  'ring_routes.c',
  'route_check.c',
  'smmu.c',
  'traffic.c',
)
