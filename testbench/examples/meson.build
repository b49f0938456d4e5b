foreach name : ['launch_kernel', 'pointer_chase']
  test(name, executable(name, name + '.c', dependencies: npuwave_dep, build_by_default: false), suite: 'example')
endforeach

foreach name, scenario : {'throttle': 'throttled.lua', 'memory_tester': 'memory_test.lua'}
  plugin = shared_module(name, name + '.c', name_prefix: '', dependencies: npuwave_plugin_dep, build_by_default: false)
  test(
    name,
    npuwave,
    args: ['run', files(scenario), '--plugin', plugin],
    workdir: meson.current_build_dir(),
    suite: 'example',
  )
endforeach
