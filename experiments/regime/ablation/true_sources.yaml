# @package _global_
# The ceiling, for a corpus made with data.images=true. Its model is not one to use on real audio.
defaults:
  - /regime/best
  - _self_

regime:
  name: best_true_sources
  true_sources: true
front_end:
  mixture_share: 0
