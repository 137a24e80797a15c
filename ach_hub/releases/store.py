"""What has been released. Every method blocks."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from pydantic import TypeAdapter

from ..base.state import State
from ..catalog.model import Tutorial


@dataclass(frozen=True)
class Published:
    """One variant of a release. It is stored as JSON, so new fields need defaults."""

    release: int  # counted by tutorial
    repository: str
    folder: str
    replaces: str  # the image that the tutorial itself names, or its environment's build
    variant: str
    image: str
    image_id: str
    commit: str
    run: int  # the validation run that it passed
    time: float
    pushed: bool
    withdrawn: bool = False  # by a roll-back

    @property
    def moving_tag(self) -> str:
        """The tag that follows this variant's releases, for those who pull from the registry."""
        return f"{self.image.rpartition(':')[0]}:{self.variant}"


_json = TypeAdapter(Published)


class ReleaseStore:
    def __init__(self, state: State) -> None:
        self.state = state

    def add(self, published: Published) -> None:
        sql = "INSERT INTO releases (folder, data) VALUES (?, ?)"
        self.state.execute(sql, published.folder, _json.dump_json(published).decode())

    def history(self, folder: str) -> list[Published]:
        """All of a tutorial's releases, oldest first."""
        rows = self.state.read("SELECT data FROM releases WHERE folder = ? ORDER BY id", folder)
        return [_json.validate_json(row["data"]) for row in rows]

    def in_force(self, tutorial: Tutorial, image: str) -> list[Published]:
        """The releases that are not withdrawn, and replace `image`, the tutorial's own."""
        return [
            each
            for each in self.history(tutorial.folder)
            if (each.repository, each.replaces) == (tutorial.repository, image)
            and not each.withdrawn
        ]

    def withdraw(self, chosen: Iterable[Published]) -> None:
        with self.state.transaction() as db:
            for each in chosen:
                db.execute(
                    "UPDATE releases SET data = ? WHERE json_extract(data, '$.run') = ?",
                    [_json.dump_json(replace(each, withdrawn=True)).decode(), each.run],
                )
