"""Sending a zip archive while it is being written."""

import io


class Unsent(io.BytesIO):
    """A file for `ZipFile`. It cannot seek, so what has been taken from it is never revised."""

    def seek(self, *place: int) -> int:
        raise io.UnsupportedOperation

    def tell(self) -> int:
        raise io.UnsupportedOperation

    def take(self, at_least: int = 0) -> bytes:
        """What has been written since it was last taken, or nothing if that is too little."""
        if super().tell() < at_least:
            return b""
        block = self.getvalue()
        self.truncate(super().seek(0))
        return block
