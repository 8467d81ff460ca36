"""A small study on a real site, and waiting for its rounds."""

from tests.support.site import wait_for

DRAWN_STUDY = """
    from imaging.drawing import draw_fundus
    from learning.rounds import change_plan
    from tests.support.cast import NORMAL, SEVERE, Study
    study = Study()
    small = {"backbone": "resnet18.a1_in1k", "size": 128}
    change_plan(actor=None, project=study.project, recipes=[small])
    for seed in range(16):
        photograph = study.add(draw_fundus(seed=seed, dr=seed % 2 * 3, size=160))
        if seed < 10:
            study.import_grades(photograph.pk, SEVERE if seed % 2 else NORMAL)
"""


def start_round(api, camera="eidon", project="study"):
    """Returns its address."""
    started = api.post(f"projects/{project}/rounds/", json={"camera": camera})
    assert started.status_code == 202, started.text
    return f"projects/{project}/rounds/{started.json()['id']}/"


def ended(api, address):
    """The round or import, once it is neither queued nor running."""

    def over():
        reply = api.get(address).json()
        return reply["status"] not in ("queued", "running") and reply

    return wait_for(over, 300, what=address, pause=0.3)


def run_round(api, camera="eidon"):
    return ended(api, start_round(api, camera))
