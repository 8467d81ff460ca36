"""Fine-tuning a network on graded photographs. Only `settings` can be imported without torch."""
