# libFuzzer targets, which scripts/fuzz builds with clang, each from only the sources that it needs.
base = '../../model/base/'
foreach name, target_sources : {
  'value': files(base + 'value.c'),
  'dram_trace': files(base + 'value.c', '../../traces/dram/dram_trace.c'),
  'reader': files('../../traces/format/block.c', '../../traces/format/reader.c'),
  'tensor': files('../runtime/tensor_header.c', '../runtime/tensor_reader.c'),
}
  sanitizers = ['-fsanitize=fuzzer,address,undefined', '-fno-sanitize-recover=all']
  executable(
    'fuzz_' + name,
    name + '.c',
    target_sources,
    files(base + 'alloc.c', base + 'error.c'),
    c_args: sanitizers,
    link_args: sanitizers,
    dependencies: libraries,
    include_directories: root,
    build_by_default: false,
  )
endforeach
