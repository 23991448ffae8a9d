# For a cluster that has Ray but not this package. From the checkout:
#
#   ray job submit --runtime-env cluster/runtime_env.yaml -- python -m study.mismatch_grid
#
# Put no credentials here: Ray shows a job's environment to all who can list jobs.
working_dir: .
excludes: [.git, .venv, .services]
pip:
  - nytt-study[s3] @ file://${RAY_RUNTIME_ENV_CREATE_WORKING_DIR}
config:
  setup_timeout_seconds: 1800
