name: fundus12
title: Twelve major fundus diseases

questions:
  - name: overall
    text: Overall
    options:
      - value: normal
        label: Normal
        key: n
        definition: No disease of the retina or optic nerve is visible.
      - value: abnormal
        label: Abnormal
        key: y
      - value: poor_quality
        label: Poor quality
        key: u
        definition: Too blurred, misaligned, bright or dim to judge.

  - name: diseases
    text: Diseases
    when: {overall: [abnormal]}
    multiple: true
    options:
      - value: dr
        label: Referable diabetic retinopathy
        definition: Moderate non-proliferative disease or worse, or diabetic macular oedema.
      - value: vein_occlusion
        label: Retinal vein occlusion
        definition: Swollen, winding veins with haemorrhages across the area that they drain.
      - value: myopia
        label: Pathological myopia
        definition: Chorioretinal atrophy, lacquer cracks or a staphyloma in a highly myopic eye.
      - value: retinitis_pigmentosa
        label: Retinitis pigmentosa
        definition: Bone-spicule pigment, with thin arterioles and a waxy disc.
      - value: detachment
        label: Retinal detachment
        definition: Raised, grey or folded retina that hides the choroid's pattern.
      - value: wet_amd
        label: Wet AMD
        definition: Macular haemorrhage, exudation or a fibrous scar from choroidal new vessels.
      - value: dry_amd
        label: Dry AMD
        definition: Medium or large drusen, or geographic atrophy, with no sign of new vessels.
      - value: epiretinal_membrane
        label: Epiretinal membrane
        definition: A sheen or puckering over the macula that pulls on its vessels.
      - value: macular_hole
        label: Macular hole
        definition: A round, sharply edged red defect at the fovea.
      - value: glaucoma
        label: Possible glaucoma
        definition: A large cup, a thin or notched rim, a disc haemorrhage or a nerve-fibre defect.
      - value: papilloedema
        label: Papilloedema
        definition: A raised disc with blurred margins.
      - value: optic_atrophy
        label: Optic atrophy
        definition: A pale disc without glaucomatous cupping.
      - value: other
        label: Other
        key: o
        definition: Any abnormality that is not listed.

targets:
  - name: referable
    label: Any disease
    yes_if: {overall: [abnormal]}
    unknown_if: {overall: [poor_quality]}
  - name: dr
    label: Referable diabetic retinopathy
    yes_if: {diseases: [dr]}
    no_if: {overall: [normal]}
  - name: vein_occlusion
    label: Retinal vein occlusion
    yes_if: {diseases: [vein_occlusion]}
    no_if: {overall: [normal]}
  - name: myopia
    label: Pathological myopia
    yes_if: {diseases: [myopia]}
    no_if: {overall: [normal]}
  - name: retinitis_pigmentosa
    label: Retinitis pigmentosa
    yes_if: {diseases: [retinitis_pigmentosa]}
    no_if: {overall: [normal]}
  - name: detachment
    label: Retinal detachment
    yes_if: {diseases: [detachment]}
    no_if: {overall: [normal]}
  - name: wet_amd
    label: Wet AMD
    yes_if: {diseases: [wet_amd]}
    no_if: {overall: [normal]}
  - name: dry_amd
    label: Dry AMD
    yes_if: {diseases: [dry_amd]}
    no_if: {overall: [normal]}
  - name: epiretinal_membrane
    label: Epiretinal membrane
    yes_if: {diseases: [epiretinal_membrane]}
    no_if: {overall: [normal]}
  - name: macular_hole
    label: Macular hole
    yes_if: {diseases: [macular_hole]}
    no_if: {overall: [normal]}
  - name: glaucoma
    label: Possible glaucoma
    yes_if: {diseases: [glaucoma]}
    no_if: {overall: [normal]}
  - name: papilloedema
    label: Papilloedema
    yes_if: {diseases: [papilloedema]}
    no_if: {overall: [normal]}
  - name: optic_atrophy
    label: Optic atrophy
    yes_if: {diseases: [optic_atrophy]}
    no_if: {overall: [normal]}
  - name: other
    label: Other
    yes_if: {diseases: [other]}
    no_if: {overall: [normal]}

urgent_if: {diseases: [detachment, wet_amd, papilloedema]}
normal: {overall: normal}

screening:
  referrals:
    - {name: refer, label: Refer, targets: [referable]}
  retake_if: {overall: [poor_quality]}
  required_fields: []  # Every field that was photographed.
  roll_up: any
