subdir('ascendc')
subdir('dispatch')
subdir('lua')
