"""Training under Lightning, with progress, checkpoints and TensorBoard. Nothing else imports Lightning."""
