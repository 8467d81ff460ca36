from django.db import models

from annotation.models import Camera, Photograph


class Shard(models.Model):
    """A file of float16 vectors, and the ids of their photographs."""

    camera = models.ForeignKey(Camera, models.CASCADE, related_name="shards")
    recipe_key = models.CharField(max_length=16)
    file = models.FileField(max_length=200)

    def __str__(self) -> str:
        return f"Shard {self.pk}"


class Embedding(models.Model):
    """Which shard holds a photograph's vector."""

    photograph = models.ForeignKey(
        Photograph, models.CASCADE, db_index=False, related_name="embeddings"
    )
    recipe_key = models.CharField(max_length=16)
    shard = models.ForeignKey(Shard, models.CASCADE, related_name="embeddings")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["photograph", "recipe_key"], name="embedded_once")
        ]

    def __str__(self) -> str:
        return f"Embedding {self.pk}"
