# @package _global_
# The same recipe on one microphone. Read it at 1 channel.
defaults:
  - /regime/best
  - _self_

regime:
  name: best_one_mic
  train_channels: [1]
  train_subsets: null
