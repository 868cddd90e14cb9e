name: nmf
loss: frobenius # or kl
max_passes: 200
tolerance: 0.0001 # stop when a pass lowers the loss by less than this share
fold_in_steps: 50
