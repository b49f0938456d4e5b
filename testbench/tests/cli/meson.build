# Debian's own Python, whatever else is on the path.
python = find_program('/usr/bin/python3')

# Each test_*.py here is a test. Meson notices a new one when it next configures; scripts/test reconfigures.
listing = run_command('find', meson.current_source_dir(), '-name', 'test_*.py', '-printf', '%f ', check: true)
foreach file : listing.stdout().split()
  test(
    'cli_' + file.substring(5, -3),
    python,
    args: ['-B', '-m', 'unittest', '--verbose', file],
    workdir: meson.current_source_dir(),
    # Perturbing malloc would touch every page of a large table, and so break the tests of memory use.
    env: {'MALLOC_PERTURB_': '0', 'NPUWAVE': npuwave.full_path()},
    depends: [npuwave, convert_elements],
    suite: 'cli',
    timeout: 600,
  )
endforeach
