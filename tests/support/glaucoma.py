"""A study of glaucoma, whose main target has its own name and rests on a measurement."""

GLAUCOMA = """\
name: discs
title: Optic discs
questions:
  - name: gradable
    text: Image quality
    options:
      - {value: yes, label: Gradable, key: y}
      - {value: no, label: Ungradable, key: u}
  - name: cdr
    text: Cup-to-disc ratio
    type: number
    when: {gradable: [yes]}
    minimum: 0
    maximum: 1
    tolerance: 0.1
  - name: notch
    text: Notch in the rim
    when: {gradable: [yes]}
    options:
      - {value: no, label: Absent, key: n}
      - {value: yes, label: Present, key: y}
targets:
  - name: glaucoma
    label: Glaucoma
    yes_if: {cdr: [at least 0.7], notch: [yes]}
    unknown_if: {gradable: [no]}
urgent_if: {cdr: [above 0.9]}
normal: {gradable: yes, notch: no}
"""


def disc(cdr):
    return {"gradable": "yes", "cdr": cdr, "notch": "no"}
