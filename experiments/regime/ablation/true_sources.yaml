# @package _global_
# The ceiling. Its figures hold for the simulator's sources, not for its model on real audio.
defaults:
  - /regime/best
  - _self_

regime:
  name: best_true_sources
  true_sources: true
data:
  images: true
front_end:
  mixture_share: 0
