"""What drf-spectacular needs to describe this API."""

from drf_spectacular import openapi
from drf_spectacular.contrib.knox_auth_token import KnoxTokenScheme


class AutoSchema(openapi.AutoSchema):
    def get_tags(self) -> list[str]:
        """By what follows the project in the address, since nearly every call has one."""
        words = self._tokenize_path()
        within = words[1:] if words[0] == "projects" else words
        return [(within or words)[0].partition(".")[0]]

    def get_summary(self) -> str:
        """The description's first sentence, which shows while the call is folded."""
        return " ".join(self.get_description().split()).partition(". ")[0].rstrip(".")


class TokenScheme(KnoxTokenScheme):
    target_class = "annotation.api.authentication.TokenAuthentication"
