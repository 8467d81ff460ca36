"""Pictures that arrive by themselves.

`dicom` and `watching` hand each file to `receiving`, which stores it as an `Arrival`. A job then
takes it into the study (`placing`) or into a screening (`visits`), or leaves it in the `tray`.
"""
