project(
  'npuwave',
  'c',
  version: '0.2.0',
  meson_version: '>=1.0',
  default_options: ['buildtype=release', 'debug=true', 'b_ndebug=if-release', 'warning_level=2'],
)

cc = meson.get_compiler('c')
# Clang builds only the fuzzers.
if not cc.version().version_compare({'gcc': '>=16', 'clang': '>=22'}.get(cc.get_id(), '<0'))
  error('npuwave needs GCC 16 or later, but the C compiler is @0@ @1@; set CC, or see docs/install.md'.format(cc.get_id(), cc.version()))
endif
add_project_arguments(
  '-std=c23', # Meson 1.0 has no such c_std
  '-D_GNU_SOURCE',
  '-DNPUWAVE_VERSION="@0@"'.format(meson.project_version()),
  '-ffp-contract=off', # simulated values must not depend on the host's FMA
  '-ffunction-sections',
  '-fno-math-errno',
  '-Wshadow',
  '-Wstrict-prototypes',
  '-Wmissing-prototypes',
  '-Wvla',
  language: 'c',
)

root = include_directories('.')
libraries = [
  cc.find_library('csv'),
  cc.find_library('m'),
  dependency('dl'),
  dependency('jansson'),
  dependency('libevent_core'),
  dependency('libzip'),
  dependency('lua5.4', include_type: 'system'),
  dependency('threads'),
  dependency('zlib'),
]

# A plugin may include the same headers as a built-in hardware block.
list_files = ['sh', '-c', 'cd "$0" && LC_ALL=C ls $*', meson.project_source_root()]
plugin_headers = run_command(list_files, 'model/base/*.h', 'model/engine/*.h', 'model/protocol/*.h', check: true).stdout().split()
interface = custom_target(
  input: plugin_headers,
  output: ['npuwave_interface.h', 'exports.list'],
  command: [find_program('scripts/interface'), meson.project_version(), '@OUTPUT@', '@INPUT@'],
  install: true,
  install_dir: [get_option('includedir') / 'npuwave', false],
)

# The shipped files keep the source tree's layout under data_dir; testbench/session/data_paths.c finds them.
data_dir = get_option('prefix') / get_option('datadir') / 'npuwave'
bin_dir = get_option('prefix') / get_option('bindir')
relative = run_command('realpath', '-m', '--relative-to', bin_dir, data_dir, check: true)
paths = configuration_data()
paths.set_quoted('DATA_FROM_PROGRAM', relative.stdout().strip())
paths.set_quoted('DATA_DIRECTORY', data_dir)
paths.set_quoted('SOURCE_DIRECTORY', meson.project_source_root())
paths.set_quoted('BUILD_DIRECTORY', meson.global_build_root())
configure_file(output: 'npuwave_paths.h', configuration: paths)

sources = [interface[0]]
subdir('model')
subdir('bus')
subdir('mem')
subdir('sync')
subdir('traces')
subdir('testbench')

libnpuwave = static_library('npuwave', sources, dependencies: libraries, include_directories: root, pic: false, install: true)
npuwave_plugin_dep = declare_dependency(sources: interface[0], compile_args: '-D_GNU_SOURCE', include_directories: root)
npuwave_dep = declare_dependency(link_with: libnpuwave, dependencies: [npuwave_plugin_dep, libraries])

# It is defined here so that it is built beside npuwave, which looks for it there.
subdir('testbench/frontends/ascendc/lowering')
llvm_config = find_program('llvm-config-22', required: get_option('ascendc')) # a name that Meson 1.0 does not know
lowering_tools = []
if llvm_config.found()
  llvm_include = run_command(llvm_config, '--includedir', check: true).stdout().strip()
  if cc.has_header('llvm-c/Core.h', args: '-I' + llvm_include, required: get_option('ascendc'))
    lowering_tools += executable(
      'npuwave-lower',
      lowering_sources,
      c_args: ['-isystem', llvm_include],
      link_args: run_command(llvm_config, '--ldflags', '--libs', check: true).stdout().split(),
      dependencies: npuwave_dep,
      install: true,
    )
  endif
endif

npuwave = executable(
  'npuwave',
  'testbench/cli/main.c',
  dependencies: [npuwave_plugin_dep, libraries],
  link_whole: libnpuwave,
  link_args: ['-Wl,--gc-sections', '-Xlinker', '--dynamic-list=' + interface[1].full_path()],
  link_depends: [interface[1], lowering_tools],
  install: true,
)
meson.override_find_program('npuwave', npuwave)
meson.override_dependency('npuwave', npuwave_dep)
meson.override_dependency('npuwave-plugin', npuwave_plugin_dep)

testbench_headers = run_command(
  list_files,
  '*/classes.h model/core/classes.h model/lua/sandbox/sandbox.h model/lua/netlist/netlist_file.h',
  'testbench/session/class_registry.h testbench/session/chip.h testbench/session/plugins.h testbench/session/run.h',
  'testbench/frontends/lua/scenario.h testbench/output/summary.h',
  'testbench/runtime/runtime.h testbench/runtime/registers.h testbench/runtime/simt_builder.h model/core/simt/kernel.h',
  'testbench/runtime/cube.h',
  'traces/format/block.h traces/format/bytes.h traces/format/format.h traces/format/reader.h',
  'traces/export/export.h traces/record/writer.h',
  check: true,
).stdout().split()
install_headers(plugin_headers, testbench_headers, subdir: 'npuwave', preserve_path: true)
pkgconfig = import('pkgconfig')
pkgconfig.generate(
  name: 'npuwave-plugin',
  description: 'For a shared object that npuwave --plugin loads',
  subdirs: 'npuwave',
  extra_cflags: '-D_GNU_SOURCE',
)
pkgconfig.generate(
  libnpuwave,
  description: 'A discrete-event model of NPUs',
  subdirs: 'npuwave',
  extra_cflags: '-D_GNU_SOURCE',
  variables: {'datadir': '${prefix}' / get_option('datadir') / 'npuwave'},
)

install_subdir('model/chips', install_dir: data_dir / 'model')
# Ascend C includes the runtime's headers from beside its own, wherever the prefix has moved.
ascendc = 'testbench/frontends/ascendc'
ascendc_headers = run_command(list_files, 'model/protocol/*isa.h model/protocol/dtype.h testbench/runtime/*.h', check: true)
ascendc_abi_headers = run_command(list_files, ascendc / '*abi.h', check: true)
install_data(ascendc_headers.stdout().split(), ascendc_abi_headers.stdout().split(), install_dir: data_dir, preserve_path: true)
install_subdir(ascendc / 'include', install_dir: data_dir / ascendc)
install_subdir(ascendc / 'cmake', install_dir: data_dir / ascendc, exclude_files: 'ASCConfig.cmake')
configure_file(
  input: ascendc / 'cmake/ASCConfig.cmake',
  output: 'ASCConfig.cmake',
  copy: true,
  install_dir: get_option('datadir') / 'cmake/ASC',
)
install_subdir('testbench/annotations', install_dir: data_dir / 'testbench')
install_subdir('testbench/scenarios', install_dir: data_dir / 'testbench')
install_subdir('testbench/silicon', install_dir: data_dir / 'testbench')
install_subdir('testbench/examples', install_dir: data_dir / 'testbench', exclude_files: 'meson.build')
doc_dir = get_option('datadir') / 'doc/npuwave'
install_subdir('docs', install_dir: doc_dir)
install_data('README.md', 'CHANGELOG.md', install_dir: doc_dir)
# So that the manual's links to sources resolve.
install_data('mem/sram.c', install_dir: doc_dir / 'mem')
foreach directory : ['scripts', 'testbench']
  install_symlink(directory, pointing_to: '../../npuwave' / directory, install_dir: doc_dir)
endforeach
if meson.can_run_host_binaries()
  custom_target(
    output: 'npuwave.1',
    command: [npuwave, '--man'],
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man1',
  )
endif
subdir('scripts')

cunit = dependency('cunit', required: get_option('tests').disable_auto_if(meson.is_subproject()))
if cunit.found()
  subdir('testbench/examples')
  subdir('testbench/tests')
  subdir('testbench/tests/cli')
endif

systemc = dependency('systemc', required: get_option('benchmark').disable_auto_if(meson.is_subproject()))
if systemc.found() and add_languages('cpp', native: false, required: get_option('benchmark'))
  cpp = meson.get_compiler('cpp')
  if get_option('benchmark').require(
    cpp.get_id() == 'gcc' and cpp.version().version_compare('>=16'),
    error_message: 'the benchmark needs GCC 16 or later, but the C++ compiler is @0@ @1@; set CXX'.format(cpp.get_id(), cpp.version()),
  ).allowed()
    subdir('testbench/bench')
  endif
endif

if cc.get_id() == 'clang'
  subdir('testbench/fuzz')
endif
