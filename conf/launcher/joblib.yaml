# @package _global_
# A sweep's jobs side by side on this machine. They share its cores.
defaults:
  - override /hydra/launcher: joblib

hydra:
  mode: MULTIRUN
  launcher:
    n_jobs: 2
    batch_size: 1
trainer:
  enable_progress_bar: false
