# @package _global_
# Trained on four channels alone.
defaults:
  - /regime/best
  - _self_

regime:
  name: best_four_mics
  train_channels: [4]
