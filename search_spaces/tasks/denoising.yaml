# The settings' own defaults are this task's.
task: denoising
