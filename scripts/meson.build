# The other scripts build or check the source tree. These detect an installation by the absence of setup.sh.
install_data('calibrate', 'study', install_dir: data_dir / 'scripts', install_mode: 'rwxr-xr-x')
install_data('llm_study.py', 'npuwave.py', 'plots.py', 'report.py', 'studies.py', install_dir: data_dir / 'scripts')
foreach package : ['calibration', 'pages']
  install_subdir(package, install_dir: data_dir / 'scripts', exclude_directories: '__pycache__')
endforeach
install_data('completion.bash', rename: 'npuwave', install_dir: get_option('datadir') / 'bash-completion/completions')

system_python = import('python').find_installation('/usr/bin/python3', required: false)
if system_python.found() # Meson's own choice of directory is not on Debian's path under /usr/local
  install_data('npuwave.py', install_dir: 'lib/python@0@/dist-packages'.format(system_python.language_version()))
endif
