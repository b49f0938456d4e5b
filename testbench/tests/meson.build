support = static_library(
  'support',
  files(
    'support/home.c',
    'support/dram_checker.c',
    'support/rig.c',
    'support/script.c',
    'support/test.c',
    'support/wiring.c',
  ),
  dependencies: [npuwave_dep, cunit],
  build_by_default: false,
)

convert_elements = executable('convert_elements', 'support/convert_elements.c', dependencies: npuwave_dep, build_by_default: false)

foreach layer, names : {
  'base': ['hash_table', 'queue', 'value'],
  'engine': ['clock', 'credits', 'link', 'store', 'wheel'],
  'lua': ['netlist_file', 'sandbox'],
  'protocol': ['dtype'],
  'core': ['product_kernels'],
  'bus': ['aa', 'fabric', 'ring', 'smmu', 'traffic'],
  'mem': ['banks', 'cache', 'dram', 'ha', 'home_random', 'l2', 'sram'],
  'sync': ['footprint'],
  'traces': ['trace', 'vcd'],
  'runtime': ['runtime'],
}
  foreach name : names
    program = executable(
      'test_' + name,
      'unit' / layer / 'test_' + name + '.c',
      link_with: support,
      dependencies: [npuwave_dep, cunit],
      build_by_default: false,
    )
    test(name, program, suite: 'unit', timeout: 300)
  endforeach
endforeach
