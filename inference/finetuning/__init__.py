"""Fine-tuning on graded photographs. Only `classifier`, `pictures` and `tuner` load torch."""
