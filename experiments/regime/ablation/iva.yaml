# @package _global_
# The paper's separator and front end in place of ours.
defaults:
  - /regime/best
  - _self_
  - override /separator: iva

regime:
  name: best_iva
