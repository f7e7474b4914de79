"""What every clause has, and the three families: those that arrange a shot, tests, and effects."""

from enum import IntEnum
from typing import Annotated, ClassVar, Literal

from meshlos.files.records import Folded
from meshlos.rules.bodies import Body
from meshlos.rules.ruling import Effect
from meshlos.rules.trial import Finding, Trial
from meshlos.rules.values import Condition, Selector, Sourced, Word, picks
from meshlos.scene.fields import Text

LevelTest = Annotated[
    Literal["any", "above-target", "above-both", "at-least-target", "below-target", "at-least-both", "between"], Folded
]
Side = Annotated[Literal["any", "friends", "enemies"], Folded]  # of the shooter


class Stage(IntEnum):
    """Clauses apply stage by stage, and in the file's order within one."""

    PREPARE = 0
    SCREEN = 1
    WAIVE = 2
    OBSTRUCT = 3
    TEST = 4
    EFFECT = 5
    TOTAL = 6
    REACTION = 7


class Clause(Sourced):
    stage: ClassVar[Stage]

    id: Word
    type: Word
    text: Text  # the rule in a player's words; {key} stands for one of its values
    assumes: Text = ""  # what its readings and defaults come to, in a few words
    enabled: bool = True
    when: Condition = ()
    unless: Condition = ()

    def apply(self, trial: Trial) -> None:
        raise NotImplementedError


class Test(Clause):
    """A yes-or-no about the shot. It gives its verdict if it has one; other clauses' conditions may name it."""

    stage = Stage.TEST

    verdict: Annotated[Literal["clear", "cover", "blocked", "ineligible"], Folded] | None = None

    def find(self, trial: Trial) -> Finding | None:
        raise NotImplementedError


class Consequence(Clause):
    """An effect on a shot that may be taken."""

    stage = Stage.EFFECT

    protects: bool | None = None  # it makes the verdict `cover`; by default, if it works against the shooter

    @property
    def can_protect(self) -> bool:
        return self.stage == Stage.EFFECT if self.protects is None else self.protects

    def add(self, trial: Trial, numbers: dict[str, float | int | str], *, hinders: bool, detail: str = "") -> None:
        trial.effects.append(Effect(self.id, f"{self.text} {detail}".strip(), numbers))
        if hinders if self.protects is None else self.protects:
            trial.verdict = "cover"
            trial.deciding.append(self.id)


class AboutTerrain(Sourced):
    """The keys that pick pieces."""

    terrain: Selector = ()
    except_: Selector = ()
    level: LevelTest = "any"
    stacked: bool = True  # levels include what their owners stand on

    def is_of_its_terrain(self, piece: Body) -> bool:
        return picks(self.terrain, piece.words) and not (self.except_ and picks(self.except_, piece.words))

    def picks(self, trial: Trial, piece: Body) -> bool:
        return self.is_of_its_terrain(piece) and self.fits(trial, piece)

    def fits(self, trial: Trial, screen: Body) -> bool:
        test, stacked = self.level, self.stacked
        if test == "any":
            return True
        target = trial.level(trial.target, stacked)
        if test in ("above-target", "at-least-target"):
            return trial.is_at_least(screen, target + (test == "above-target"), stacked)
        if test == "below-target":
            return not trial.is_at_least(screen, target, stacked)
        both = max(target, trial.level(trial.shooter, stacked))
        if test == "between":
            return trial.is_at_least(screen, target, stacked) and not trial.is_at_least(screen, both, stacked)
        return trial.is_at_least(screen, both + (test == "above-both"), stacked)


def is_on_side(side: str, body: Body, shooter: Body) -> bool:
    return side == "any" or body.is_friend_of(shooter) == (side == "friends")
