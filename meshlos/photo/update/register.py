"""Where a fresh photo was taken from, in an earlier scene's frame: by its cards, its mat, or its tapped corners."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from meshlos.errors import CaptureError
from meshlos.photo import bundle
from meshlos.photo.camera import Camera, Lens
from meshlos.photo.markers import Sighting, find_markers
from meshlos.photo.taps.cameras import (
    RECTANGLE,
    believed_focal_px,
    clockwise_corners,
    rectangle_corners,
    view_of,
    viewpoint_of,
)
from meshlos.photo.taps.draws import DRAWS, Viewpoint
from meshlos.photo.taps.pictures import Picture, Setup
from meshlos.photo.update.ground import Ground
from meshlos.photo.update.texture import Mat, Matches
from meshlos.scene import Scene

REACHES_MM = (18.0, 6.0)  # of the first search for each patch of mat, and of the last
PATCH_SIGMA_MM = 0.6
MAX_QUADS = 24
CARD_MOVED_MM = 3.0
LONE_CARD = "placed by one card, which the mat could not confirm: if that card was moved, every place is wrong"
BY_CORNERS = "placed by the tapped corners, the first taken to be the lower left of the top view"


@dataclass(frozen=True, eq=False)
class Registration:
    viewpoint: Viewpoint
    by: str
    cards_mm: dict[int, np.ndarray]  # where the cards in this photo now lie
    warning: str | None = None


@dataclass(frozen=True, eq=False)
class _Start:
    """A camera that needs the mat's word. Without that it may be used only if it has a warning to go with it."""

    viewpoint: Viewpoint
    by: str
    warning: str | None


class Registrar:
    def __init__(self, scene: Scene, ground: Ground, setup: Setup) -> None:
        self._setup, self._size_mm = setup, scene.table.size_mm
        self._cards_mm = {
            card.id: np.array(card.corners_mm) for card in (scene.capture.markers if scene.capture else ())
        }
        self._mat = None if ground.picture is None else Mat(ground, ground.picture)

    def register(self, picture: Picture) -> Registration | None:
        """Cards may have been nudged or laid out afresh, so one alone is trusted only if the mat cannot object."""
        seen = find_markers(picture.pixels, self._setup.dictionary)
        seen = [card for card in seen if sum(other.id == card.id for other in seen) == 1]
        known = [card for card in seen if card.id in self._cards_mm]
        by_cards = self._solved(picture, known, self._cards_mm)
        if by_cards and len(self._unmoved(by_cards.camera, known)) > 1:
            return self._registration(by_cards, "its cards", seen)
        starts = [_Start(by_cards, "one card", LONE_CARD)] if by_cards else []
        starts += self._by_corners(picture)
        if self._mat:
            grey = cv2.cvtColor(picture.pixels, cv2.COLOR_RGB2GRAY)
            tried = [(start, self._mat.matches(grey, start.viewpoint.camera, REACHES_MM[0])) for start in starts]
            for by, matches in self._leads(self._mat, picture, grey, tried):
                if by_mat := self._by_mat(self._mat, picture, grey, matches):
                    return self._registration(by_mat, by, seen)
            starts = [start for start, matches in tried if not matches.damning]
        return next((self._registration(s.viewpoint, s.by, seen, s.warning) for s in starts if s.warning), None)

    def _leads(
        self, mat: Mat, picture: Picture, grey: np.ndarray, tried: list[tuple[_Start, Matches]]
    ) -> Iterator[tuple[str, Matches]]:
        """First matches of the mat: from each rough camera at hand, and then from the mat's own features."""
        for start, matches in tried:
            yield f"{start.by} and the mat", matches
        for guess in mat.guesses(grey, Lens.centred(picture.size_px, believed_focal_px(picture, self._setup)[0])):
            yield "the mat", mat.matches(grey, guess, REACHES_MM[0])

    def _solved(self, picture: Picture, seen: Sequence[Sighting], known_mm: dict[int, np.ndarray]) -> Viewpoint | None:
        try:
            solution = bundle.solve(
                [view_of(picture, seen)], lens=self._setup.lens, known_cards_mm=known_mm, draws=DRAWS
            )
        except CaptureError:
            return None
        return viewpoint_of(picture, solution, 0)

    def _unmoved(self, camera: Camera, cards: Sequence[Sighting]) -> list[int]:
        return [
            card.id
            for card in cards
            if card.id in self._cards_mm
            and np.abs(camera.unproject(card.corners_px)[:, :2] - self._cards_mm[card.id]).max() < CARD_MOVED_MM
        ]

    def _by_corners(self, picture: Picture) -> Iterator[_Start]:
        """With the first tap at the origin; and the other ways round, which only the mat could vouch for."""
        if not picture.taps.corners_px:
            return
        tapped = Sighting(RECTANGLE, clockwise_corners(picture), error_px=picture.tap_error_px)
        for turns in range(4 if self._mat else 1):
            corners_mm = np.roll(rectangle_corners(self._size_mm), 1 + turns, axis=0)
            if viewpoint := self._solved(picture, [tapped], {RECTANGLE: corners_mm}):
                yield _Start(viewpoint, "its corners", None if turns else BY_CORNERS)

    def _by_mat(self, mat: Mat, picture: Picture, grey: np.ndarray, matches: Matches) -> Viewpoint | None:
        """A rough camera matches only part of the mat; each round reaches further, and the last must convince."""
        for reach_mm in REACHES_MM[matches.plentiful :]:
            if not (matches.usable and (viewpoint := self._through(picture, matches))):
                return None
            matches = mat.matches(grey, viewpoint.camera, reach_mm)
        return self._through(picture, matches) if matches.convincing else None

    def _through(self, picture: Picture, matches: Matches) -> Viewpoint | None:
        """Any four known places on the table serve the solver as a card does."""
        around = np.argsort(-np.angle((matches.places_mm - matches.places_mm.mean(axis=0)) @ [1, 1j]))
        count = min(MAX_QUADS, len(around) // 4)
        quads = around[np.linspace(0, len(around) - 1, 4 * count).round().astype(int)].reshape(4, count).T
        px_per_mm = np.sqrt(matches.pixels_px.var(axis=0).sum() / matches.places_mm.var(axis=0).sum())
        seen = [
            Sighting(RECTANGLE - index, matches.pixels_px[quad], error_px=PATCH_SIGMA_MM * px_per_mm)
            for index, quad in enumerate(quads)
        ]
        return self._solved(picture, seen, {RECTANGLE - i: matches.places_mm[quad] for i, quad in enumerate(quads)})

    def _registration(
        self, viewpoint: Viewpoint, by: str, cards: Sequence[Sighting], warning: str | None = None
    ) -> Registration:
        unmoved = self._unmoved(viewpoint.camera, cards)
        cards_mm = {
            card.id: self._cards_mm[card.id]
            if card.id in unmoved
            else viewpoint.camera.unproject(card.corners_px)[:, :2]
            for card in cards
        }
        return Registration(viewpoint, by, {n: at for n, at in cards_mm.items() if np.isfinite(at).all()}, warning)
