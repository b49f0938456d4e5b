subdir('engine')
subdir('protocol')
subdir('core')
