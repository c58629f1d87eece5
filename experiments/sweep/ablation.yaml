# @package _global_
# regime=best with each part taken out, between its baseline and its ceiling. It needs data.images=true.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      regime: sed_1ch,best,ablation/one_mic,ablation/no_augment,ablation/iva,ablation/true_sources
