engine_benchmark = executable('bench_engine', 'engine.c', dependencies: npuwave_dep, build_by_default: false)
library_benchmark = executable('bench_library', 'library.c', dependencies: npuwave_dep, build_by_default: false)
systemc_benchmark = executable(
  'bench_systemc',
  'systemc.cpp',
  dependencies: systemc,
  include_directories: root,
  # Meson 1.0 has no such cpp_std. SC_CPLUSPLUS must be the standard with which Debian built the library.
  cpp_args: ['-std=c++23', '-DSC_CPLUSPLUS=201703L'],
  build_by_default: false,
)

benchmark(
  'engine',
  find_program('/usr/bin/python3'),
  args: [files('compare.py'), engine_benchmark, systemc_benchmark],
  timeout: 600,
)
benchmark(
  'chip',
  find_program('/usr/bin/python3'),
  args: [files('chip.py'), npuwave.full_path(), '--library', library_benchmark],
  depends: npuwave,
  timeout: 1800,
)
