"""A camera for a snapshot with no cards and no rectangle: taken from about straight above, and scaled by one length."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from meshlos.errors import CaptureError, InputError
from meshlos.photo.camera import Camera, Lens
from meshlos.photo.taps.cameras import Placing, believed_focal_px, lens_notes
from meshlos.photo.taps.draws import Noise, Viewpoint
from meshlos.photo.taps.pictures import Picture, Setup
from meshlos.photo.taps.rims import CLEAR_RIM, find_rim
from meshlos.scene.solids import BASE_THICKNESS_MM

TILT_SIGMA_DEG = 5.0
SLANTS_DEG = (30.0, 45.0, 60.0)
SLANT_SHOWS = 0.1  # rims that together score this much better under a slanted camera were photographed at a slant
BASES_TO_TRY = 4
CENTRE_SIGMA, BEND_SIGMA = 0.02, 0.03  # the lens's centre as a share of the diagonal, and its k1
LEAST_SPAN_TAPS = 8  # in tap errors: any shorter is no measure
SAME_SPAN = 0.15
REACH_MM, WIDTH_SIGMA_MM = 6.0, 0.5
LOOKING_DOWN = np.diag([1.0, -1.0, -1.0])


def place_by_span(pictures: Sequence[Picture], span_mm: float | None, setup: Setup) -> Placing:
    picture, *others = pictures
    if others:
        raise InputError("a span places one photo only. Tap one, or tap the corners of one rectangle in both.")
    if span_mm is None:
        raise InputError('the taps give span_px but not its length. Add it, such as "span_mm": 32.')
    ends_px = picture.working_px(picture.taps.span_px or (), "the span")
    error_px = picture.working_length_px(picture.taps.span_error_px or 0) or picture.tap_error_px
    if (span_px := np.linalg.norm(ends_px[0] - ends_px[1])) < LEAST_SPAN_TAPS * error_px:
        raise InputError(f"{picture.photo.name}: the two ends of span_px are too close. Tap a longer length.")
    focal_px, focal_sigma = believed_focal_px(picture, setup)
    lens = Lens.centred(picture.size_px, focal_px)
    _refuse_slant(picture, lens, ends_px, span_mm)
    length_mm, sigma_mm = span_mm, 2**0.5 * error_px * span_mm / span_px
    rim = find_rim(picture.pixels, _camera(lens, np.zeros(2), ends_px, span_mm), np.zeros(3), REACH_MM)
    if rim and rim.is_clear and rim.diameter_mm and abs(rim.diameter_mm / span_mm - 1) < SAME_SPAN:
        length_mm, sigma_mm = span_mm**2 / rim.diameter_mm, min(sigma_mm, WIDTH_SIGMA_MM + rim.sigma_mm)  # a base's
    noise = Noise(seed=1)
    draws = zip(
        np.exp(noise.around(np.log(focal_px), focal_sigma)),
        noise.around(lens.centre_px, CENTRE_SIGMA * np.hypot(*lens.size_px)),
        noise.around(0.0, BEND_SIGMA),
        noise.around((0.0, 0.0), TILT_SIGMA_DEG),
        noise.around(length_mm, sigma_mm),
        strict=True,
    )
    cameras = [
        _camera(Lens(lens.size_px, float(focal), tuple(centre), (float(bend), 0, 0, 0, 0)), tilt, ends_px, length)
        for focal, centre, bend, tilt, length in draws
    ]
    assumed = [
        f"scale from a tapped length of {span_mm:g} mm",
        f"taken from within {2 * TILT_SIGMA_DEG:g} degrees of straight above",
    ]
    return Placing([Viewpoint(picture, cameras)], {}, None, 0.0, assumed + lens_notes(pictures), [])


def _camera(lens: Lens, tilt_deg: np.ndarray, ends_px: np.ndarray, span_mm: float) -> Camera:
    """The span's middle is the origin."""
    rotation = Rotation.from_rotvec([*tilt_deg, 0], degrees=True).as_matrix() @ LOOKING_DOWN
    ends = Camera(lens, np.c_[rotation, -rotation[:, 2]]).unproject(ends_px)  # as seen from one millimetre up
    position_mm = ([0, 0, 1] - ends.mean(axis=0)) * span_mm / np.linalg.norm(ends[0] - ends[1])
    return Camera(lens, np.c_[rotation, -rotation @ position_mm])


def _refuse_slant(picture: Picture, lens: Lens, ends_px: np.ndarray, span_mm: float) -> None:
    """From straight above every round base is a circle, wherever it is in the photo. The span may be a base too."""
    bases_px = [picture.working_px(model.base_px, model.id) for model in picture.taps.models[:BASES_TO_TRY]]

    def scores(tilt_deg: float) -> list[float]:
        camera = _camera(lens, np.array([-tilt_deg, 0]), ends_px, span_mm)
        places_mm = camera.unproject([ends_px.mean(axis=0), *bases_px], BASE_THICKNESS_MM) * [1, 1, 0]
        rims = [find_rim(picture.pixels, camera, place_mm, REACH_MM) for place_mm in places_mm]
        return [max(rim.score if rim else 0.0, CLEAR_RIM) for rim in rims]

    gains = np.subtract([scores(tilt_deg) for tilt_deg in SLANTS_DEG], scores(0.0))
    if gains.sum(axis=1).max() > SLANT_SHOWS:
        raise CaptureError(
            f"{picture.photo.name}: its bases look oval, so it was taken at a slant, and one length cannot place it. "
            "Tap the four corners of a rectangle of known size, lay down cards, or photograph from straight above."
        )
