"""Signed messages that tell other systems of a consensus, a finding, a round or a screening."""
