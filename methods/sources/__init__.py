"""The sources within a camera: groups of photographs that different devices took or prepared.

No grade is used. A source is a group that a clear gap sets apart, in a sign that an eye cannot
change. Disease and quality vary by degrees, and leave no gap.
"""
