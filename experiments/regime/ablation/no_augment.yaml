# @package _global_
# Without gain, EQ and shift.
defaults:
  - /regime/best
  - _self_

regime:
  name: best_no_augment
augment: null
