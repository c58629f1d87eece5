# @package _global_
# Optuna looks for the best validation F1. The sampler is seeded, so a search that is run again retraces
# its finished trials and goes on.
defaults:
  - override /hydra/sweeper: optuna

hydra:
  mode: MULTIRUN
  sweeper:
    direction: maximize
    n_trials: 20
    n_jobs: 1  # trials proposed at a time; raise it with a launcher
    max_failure_rate: 1.0
    sampler:
      seed: 0
    params:
      optimizer.lr: tag(log, interval(0.0005, 0.02))
      optimizer.weight_decay: tag(log, interval(0.001, 0.3))
      crnn.dropout: interval(0, 0.5)
