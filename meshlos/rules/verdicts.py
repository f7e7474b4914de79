"""A finished trial put into words: the ruling, its reasons and what it assumed."""

from meshlos.geometry.lengths import MARGIN_CAP_MM
from meshlos.geometry.shapes import point
from meshlos.rules.doubt import Call
from meshlos.rules.facts import TRUE_SIGHT
from meshlos.rules.references import terrain_words
from meshlos.rules.ruling import Effect, Ruling
from meshlos.rules.sighting import RANK
from meshlos.rules.trial import Trial
from meshlos.rules.values import spoken_list

OURS = {"reading": "our reading", "default": "our default", "yours": "your setting"}


class _Account:
    """The clauses behind a verdict, followed back through the tests that their conditions named."""

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self.clauses: dict[str, tuple[str, ...]] = {}  # each with the things concerned
        self.sentences: dict[str, None] = {}

    def add(self, clause_id: str, things: tuple[str, ...] = (), *, spoken: bool = False) -> None:
        finding = self._trial.findings.get(clause_id)
        self.clauses[clause_id] = self.clauses.get(clause_id, ()) + things + (finding.things if finding else ())
        for key in finding.because if finding else ():
            if "." in key:
                self._trial.assume(key)
            elif self._trial.findings.get(key):
                self.add(key, spoken=spoken)
        if spoken and finding and finding.text:
            self.sentences[finding.text] = None


def ruling_of(trial: Trial, margin_mm: float = MARGIN_CAP_MM, doubt: Call | None = None) -> Ruling:
    system, sightings = trial.system, trial.sight.found or []
    if trial.needs:
        return _needing(trial, trial.needs)
    account = _Account(trial)
    reason = _reason(trial, account)
    for effect in trial.effects:
        account.add(effect.clause)
    deciders = [thing for things in account.clauses.values() for thing in things]
    for clause_id, things in trial.cited.items():
        if clause_id not in account.clauses or things:
            account.add(clause_id, things)
            deciders += things if system.by_id[clause_id].type not in ("own-terrain", "height-gap", "overhead") else ()
    if not account.clauses and system.stages.arranging:
        first = next((c for c in system.stages.arranging if c.type == "block"), system.stages.arranging[0])
        account.clauses[first.id] = ()
    best = min(sightings, key=lambda sighting: RANK[sighting.state]) if sightings else None
    line = best.line if best and trial.verdict in ("clear", "cover") else None
    corridor = (best and best.corridor) or trial.corridor(*trial.sight.ends) if trial.verdict == "blocked" else None
    return Ruling(
        verdict=trial.verdict,
        reason=reason,
        clauses=tuple([system.full_ids[name] for name in account.clauses]),
        pieces=tuple(dict.fromkeys(deciders)),
        effects=tuple([Effect(system.full_ids[e.clause], e.text, e.numbers) for e in trial.effects]),
        certain=doubt is None,
        margin_mm=round(margin_mm, 3),
        doubt=doubt
        and f"too close to call: {trial.verdict} by {doubt.slack_mm:.1f} mm, "
        f"measured to {doubt.error_mm:.1f} mm; {doubt.check}",
        witness_mm=line and (point(line[0]), point(line[1])),
        corridor_mm=corridor.outline if corridor else None,
        levels=trial.levels,
        assumed=_assumed(trial, account),
    )


def _needing(trial: Trial, key: str) -> Ruling:
    if key == TRUE_SIGHT:
        return Ruling("needs-input", f"{trial.system.name} uses true sight. Give the referee eyes.", needs=(key,))
    role, _, name = key.partition(".")
    fact = trial.system.facts[name]
    choices = f" ({spoken_list(fact.values, 'or')})" if fact.type == "choice" else ""
    reason = (
        f"The answer depends on {trial.name_of(role)}'s {name}{choices}. Put it in the scene, or give {key} as a fact."
    )
    return Ruling("needs-input", reason, needs=(key,), assumed=tuple(dict.fromkeys(trial.assumed)))


def _reason(trial: Trial, account: _Account) -> str:
    clauses, deciding = trial.system.by_id, list(dict.fromkeys(trial.deciding))
    if trial.verdict == "blocked" and not deciding:
        sightings = trial.sight.sightings()
        for clause_id, screen in (cause for sighting in sightings for cause in sighting.causes):
            account.add(clause_id, (screen.id,))
        account.sentences[sightings[0].text] = None
        deciding = list(dict.fromkeys(clause_id for clause_id, _ in sightings[0].causes))
    for clause_id in deciding:
        account.add(clause_id, spoken=True)
    if trial.verdict == "ineligible" and not deciding:
        return "A model cannot shoot itself."
    if trial.verdict == "clear" and not deciding:
        seen = "sees" if trial.system.uses_true_sight else "has a line to"
        return f"{trial.name_of('shooter')} {seen} {trial.name_of('target')}, and nothing gives cover."
    rules = [clauses[clause_id].text for clause_id in deciding]
    hindered = [
        name for name, things in trial.cited.items() if things and clauses[name].type in ("block", "depth", "obscure")
    ]
    if hindered and deciding and clauses[deciding[0]].type == "share":
        rules = [clauses[hindered[0]].text, *(rules if len(trial.shot.targets) > 1 else ())]
    if trial.verdict == "clear" and not account.sentences and trial.shooter.id != trial.target.id:
        return f"{trial.name_of('shooter')} has an open line to {trial.name_of('target')}."
    return " ".join([*account.sentences, *rules[:2]])


def _assumed(trial: Trial, account: _Account) -> tuple[str, ...]:
    system, bodies, lines = trial.system, trial.layout.bodies, list(trial.assumed)
    concerned = {trial.shooter.id, trial.target.id, *(thing for things in account.clauses.values() for thing in things)}
    for name in trial.levels:
        body = bodies.get(name)
        if body and body.scale and (name in concerned or trial.sight.is_in_the_way(body)):
            basis = f"its height of {body.height_mm:.0f} mm" if body.scale.bands_mm or body.scale.per_mm else None
            basis = basis or ("the usual for a model" if body.is_model else "its kind")
            lines.append(f"{name} is {system.level_name} {body.level}, inferred from {basis}")
    for clause_id in (*account.clauses, *trial.consulted):
        lines += trial.layout.kept(("ours", clause_id), _ours, trial, clause_id)
    for clause_id, things in account.clauses.items():
        for thing in things:
            if thing in bodies and not bodies[thing].is_model:
                lines += trial.layout.kept(("taken", clause_id, bodies[thing]), _taken_as, trial, clause_id, thing)
    return tuple(dict.fromkeys(lines))


def _ours(trial: Trial, clause_id: str) -> list[str]:
    clause, lines = trial.system.by_id[clause_id], []
    if clause.source in OURS:
        lines.append(f"{clause.text.rstrip('.')} ({OURS[clause.source]})")
    for key, value, source in trial.system.settings[clause_id]:
        if source in OURS and (source != clause.source or "." not in key):
            lines.append(f"{key} is {value} ({OURS[source]})")
    return lines


def _taken_as(trial: Trial, clause_id: str, piece_id: str) -> list[str]:
    """A piece's facts that were left at our defaults, where the clause picks by them."""
    words, lines = {word for _, word in terrain_words(trial.system.by_id[clause_id])}, []
    for name, fact in trial.system.facts.items():
        if fact.of == "terrain" and fact.source in OURS:
            value, stated = trial.layout.bodies[piece_id].fact(name)
            if not stated and (word := name if value is True else value) in words:
                lines.append(f"{piece_id} is taken as {word} ({OURS[fact.source]})")
    return lines
