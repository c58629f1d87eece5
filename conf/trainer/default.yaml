# Arguments of Lightning's Trainer. Add any other with a plus: +trainer.profiler=simple
max_steps: 3000
max_epochs: -1
accelerator: auto
devices: 1
precision: auto  # of the CRNN's updates: bf16-mixed on a CPU with bfloat16 instructions, else 32-true
limit_train_batches: null
limit_val_batches: null
limit_test_batches: null
log_every_n_steps: 10
num_sanity_val_steps: 0
enable_progress_bar: true
