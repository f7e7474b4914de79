"""All that one server holds, and what it does with an order for long work."""

import time
from collections.abc import Sequence
from functools import cache, lru_cache, partial
from pathlib import Path

from meshlos.files.records import parse
from meshlos.rules import RuleSystem, load_rules, system_ids
from meshlos.scene import Scene
from meshlos.scene.storage import is_corrected
from meshlos.web.documents import Document, table_document
from meshlos.web.jobs import Jobs
from meshlos.web.refusals import NotFoundError
from meshlos.web.shelf import GIVEN, Shelf, title_of
from meshlos.web.shots import Question, Settled, Umpire, game_named
from meshlos.web.tables import Version
from meshlos.web.uploads import MAX_BATCH_BYTES, Uploads
from meshlos.web.work import Order, PhotosOrder, ScanOrder

USUAL_GAME = "firefight"  # listed first, and used until a phone picks another
TABLES_KEPT_WARM = 4  # each holds its ray structures


class Club:
    def __init__(
        self,
        data_folder: Path,
        scene: Path | None = None,
        systems: Sequence[RuleSystem] = (),
        upload_limit_bytes: int = MAX_BATCH_BYTES,
    ) -> None:
        """`systems` are offered before the built-in games, and in place of those with the same ids."""
        self.shelf, self.jobs = Shelf(data_folder, scene), Jobs()
        self.uploads = Uploads(data_folder, upload_limit_bytes)
        self.chosen_game = systems[0].id if systems else None
        self.games = {system.id: system for system in systems}
        self.games |= {game.id: game for game in _built_in_games() if game.id not in self.games}
        self._umpire_of = lru_cache(TABLES_KEPT_WARM)(lambda table: Umpire())

    def close(self) -> None:
        self.jobs.cancel_all()
        self.uploads.clear()

    def described(self, table: str, version: Version) -> Document:
        title = title_of(version.scene, self.shelf.table(table).file)
        return table_document(version) | {"title": title, "removable": table != GIVEN}

    def settle(self, table: str, question: Question) -> Settled:
        system = game_named(self.games, question.rules)
        return self._umpire_of(table).settle(self.shelf.table(table).current(), system, question)

    def start(self, document: object) -> str:
        order = parse(Order, document, "the job").root
        if isinstance(order, ScanOrder | PhotosOrder):
            return self._measure(order)
        scene = self.shelf.table(order.table).current().scene
        return self.jobs.start(partial(order.run, scene, game_named(self.games, order.rules)))

    def _measure(self, order: ScanOrder | PhotosOrder) -> str:
        files = self.uploads.files(order.batch)
        earlier = self.shelf.table(order.onto).current() if order.onto else None
        replaced = order.replaces if isinstance(order, PhotosOrder) else None

        def keep(scene: Scene) -> Document:
            if order.onto and earlier:
                self.shelf.table(order.onto).change(earlier.revision, "Update the table", lambda _: scene)
                return {"table": order.onto}
            return {"table": self._replace(replaced, scene) or self.shelf.add(scene.but(name=_name_for(scene)))}

        return self.jobs.start(partial(order.run, files, earlier.scene if earlier else None), keep)

    def _replace(self, table: str | None, scene: Scene) -> str | None:
        """Unless someone has corrected that table since, or removed it."""
        if table is None:
            return None
        try:
            earlier = self.shelf.table(table).current()
        except NotFoundError:
            return None
        if is_corrected(earlier.scene.but(name=None)):
            return None
        self.shelf.table(table).change(
            earlier.revision, "Mark the photo again", lambda _: scene.but(name=earlier.scene.name)
        )
        return table


@cache
def _built_in_games() -> tuple[RuleSystem, ...]:
    return tuple(sorted(map(load_rules, system_ids()), key=lambda game: (game.id != USUAL_GAME, game.name.casefold())))


def _name_for(scene: Scene) -> str:
    """Phones give photos names that mean nothing, so those tables are named for when they were made."""
    if scene.capture and scene.capture.source == "scan" and scene.capture.name:
        return Path(scene.capture.name).stem
    return f"Photo{'' if scene.capture and scene.capture.source == 'taps' else 's'}, {time.strftime('%a %H:%M')}"
