from django.db import models

from annotation.models.people import User


class Identity(models.Model):
    """Who a person is to an OpenID Connect provider. Names and addresses can change hands."""

    user = models.OneToOneField(User, models.CASCADE, related_name="identity")
    issuer = models.CharField(max_length=500)
    subject = models.CharField(max_length=255)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["issuer", "subject"], name="one_account_per_identity")
        ]

    def __str__(self) -> str:
        return f"Identity of {self.user}"
