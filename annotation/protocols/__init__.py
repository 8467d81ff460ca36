"""Protocols: the questions, their answers, and the targets derived from them."""
