"""What renaming a camera touches."""

from annotation.models import Camera
from annotation.projects.cameras import renamed
from learning.corrections.preview import Preview, ids_and_patients


def preview_renaming(*, camera: Camera, name: str) -> Preview:
    new = renamed(camera, name)
    effects = [
        "Its grades, models and reports stay as they are.",
        "Snapshots and downloaded files keep the old name.",
    ]
    if new.slug != camera.slug:
        effects.append(
            f"Exports, imports, commands and scripts call it {new.slug} from now on. "
            f"An import that still says {camera.slug} makes a new camera."
        )
    ids, patients = ids_and_patients([camera.photographs.all()])
    return Preview(camera.project, f"Rename {camera} to {new}", ids, patients, effects)
