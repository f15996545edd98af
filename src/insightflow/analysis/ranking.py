"""Ranks dimensions by how far their leading member departs from the others, allowing for chance.

The largest contribution alone says little: a large member has one whenever everything changes alike, and
among thousands of members some have one by chance.
"""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from functools import cached_property
from math import copysign, log, sqrt
from statistics import median

from insightflow.schemas.analysis import Contributor

SIGNIFICANCE_THRESHOLD = 7  # of a squared z-score, after the penalty for the number of members
MIN_SHARE = 0.1  # of the change, for a member to be significant
MIN_MEMBERS_FOR_DISPERSION = 8
MAX_PANEL_DISPERSION = 0.1  # of row counts, relative to independent rows

_CHI_SQUARED_MEDIAN = 0.455
_MIN_DISPERSION = 1e-9


@dataclass(frozen=True)
class Sums:
    """The row count `n`, and the sums of the numerator `x`, the denominator `y` and their products."""

    n: float = 0
    x: float = 0
    y: float = 0
    xx: float = 0
    xy: float = 0
    yy: float = 0

    def compute_squared_error(self, ratio: float) -> float:
        return max(self.xx - 2 * ratio * self.xy + ratio**2 * self.yy, 0)


@dataclass(frozen=True)
class Member:
    label: str | None
    baseline: Sums
    current: Sums
    count: int = 1  # more for the remainder, which stands for all the smaller members


@dataclass(frozen=True)
class Breakdown:
    members: Sequence[Member]
    is_ratio: bool

    @cached_property
    def total(self) -> Member:
        baseline, current = (
            Sums(*map(sum, zip(*map(astuple, side), strict=True)))
            for side in zip(*((each.baseline, each.current) for each in self.members), strict=True)
        )
        return Member(None, baseline, current, sum(member.count for member in self.members))

    @cached_property
    def named_members(self) -> list[Member]:
        return [member for member in self.members if member.count == 1]

    @property
    def is_informative(self) -> bool:
        """False if the dimension is constant, or restates the sides, as a month's name does."""
        has_shared_member = any(member.baseline.n and member.current.n for member in self.named_members)
        is_defined = not self.is_ratio or bool(
            self.members and self.total.baseline.y and self.total.current.y
        )
        return len(self.members) > 1 and has_shared_member and is_defined

    def compute_effects(self, member: Member) -> tuple[float, float]:
        """Return the volume and rate effects. Their sum over all members is the change."""
        before, after, total = member.baseline, member.current, self.total
        if not self.is_ratio:
            rate = after.x - after.n * before.x / before.n if before.n and after.n else 0
            return after.x - before.x - rate, rate
        ratio = total.baseline.x / total.baseline.y
        contribution = (after.x - ratio * after.y) / total.current.y
        contribution -= (before.x - ratio * before.y) / total.baseline.y
        rate = (after.x - after.y * before.x / before.y) / total.current.y if before.y and after.y else 0
        return contribution - rate, rate

    def compute_z_score(self, member: Member) -> float:
        """Return how far `member` moved beyond the overall change, in standard errors of independent rows."""
        before, after, total = member.baseline, member.current, self.total
        if self.is_ratio:
            weight = (before.n + after.n) / (total.baseline.n + total.current.n)
            excess = variance = 0.0
            for sign, part, whole in ((-1, before, total.baseline), (1, after, total.current)):
                ratio = whole.x / whole.y
                excess += sign * (part.x - ratio * part.y) / whole.y
                errors = part.compute_squared_error(ratio), whole.compute_squared_error(ratio)
                variance += _combine_variances(*errors, weight) / whole.y**2
        else:
            # Sums of opposite signs have no proportions, so row counts stand in for them.
            has_proportions = total.baseline.x * total.current.x > 0
            sizes = [
                each.x if has_proportions else each.n
                for each in (before, after, total.baseline, total.current)
            ]
            weight, current_share = sum(sizes[:2]) / sum(sizes[2:]), sizes[3] / sum(sizes[2:])
            excess = (1 - current_share) * (after.x - weight * total.current.x)
            excess -= current_share * (before.x - weight * total.baseline.x)
            variance = _combine_variances(before.xx + after.xx, total.baseline.xx + total.current.xx, weight)
            variance *= current_share * (1 - current_share)
        return excess / sqrt(variance) if variance > 0 else 0


@dataclass(frozen=True)
class Ranking:
    contributors: list[Contributor]  # the leading member of each informative dimension, best first
    offset: Contributor | None  # a member that moved against the change, and stands out more than those


def rank_contributors(breakdowns: Mapping[str, Breakdown]) -> Ranking:
    usable = {name: each for name, each in breakdowns.items() if each.is_informative}
    # A table with a fixed set of rows in each period varies far less than independent rows do.
    is_panel = (
        usable
        and _estimate_dispersion([*map(_convert_to_row_counts, usable.values())]) < MAX_PANEL_DISPERSION
    )
    dispersion = min(_estimate_dispersion([*usable.values()]), 1) if is_panel else 1
    leaders, opposing = (
        sorted(
            (_find_leader(name, breakdown, dispersion, sign) for name, breakdown in usable.items()),
            key=lambda leader: (not leader[1].is_significant, -leader[0]),
        )
        for sign in (1, -1)
    )
    # In a pure shift between two members both score the same, and rounding must not decide.
    has_offset = opposing and opposing[0][1].is_significant and opposing[0][0] > 1.01 * leaders[0][0]
    return Ranking([contributor for _, contributor in leaders], opposing[0][1] if has_offset else None)


def _combine_variances(member_variance: float, total_variance: float, weight: float) -> float:
    return (1 - weight) ** 2 * member_variance + weight**2 * max(total_variance - member_variance, 0)


def _convert_to_row_counts(breakdown: Breakdown) -> Breakdown:
    def count_rows(sums: Sums) -> Sums:
        return Sums(n=sums.n, x=sums.n, xx=sums.n)

    members = [
        Member(each.label, count_rows(each.baseline), count_rows(each.current), each.count)
        for each in breakdown.members
    ]
    return Breakdown(members, is_ratio=False)


def _remove_most_extreme(breakdown: Breakdown) -> Breakdown:
    """A real contributor shifts the overall change, and with it every other member's z-score."""
    extreme = max(breakdown.named_members, key=lambda member: abs(breakdown.compute_z_score(member)))
    rest = Breakdown([member for member in breakdown.members if member is not extreme], breakdown.is_ratio)
    return rest if rest.is_informative else breakdown


def _estimate_dispersion(breakdowns: Sequence[Breakdown]) -> float:
    """Return the typical member's variance, relative to that of independent rows."""
    trimmed = map(_remove_most_extreme, breakdowns)
    squares = [each.compute_z_score(member) ** 2 for each in trimmed for member in each.named_members]
    return max(median(squares) / _CHI_SQUARED_MEDIAN, _MIN_DISPERSION)


def _find_leader(
    dimension: str, breakdown: Breakdown, dispersion: float, sign: int
) -> tuple[float, Contributor]:
    """Return the score of the member that leads with the change if `sign` is 1, or against it if -1."""
    if len(breakdown.named_members) >= MIN_MEMBERS_FOR_DISPERSION:
        dispersion = max(dispersion, _estimate_dispersion([breakdown]))
    change = sum(breakdown.compute_effects(breakdown.total))
    # The largest of k squared z-scores is about 2 ln k by chance.
    penalty = 2 * log(breakdown.total.count)
    candidates = []
    for member in breakdown.named_members:
        volume, rate = breakdown.compute_effects(member)
        direction = sign * copysign(1, change or volume + rate)
        score = max(direction * breakdown.compute_z_score(member), 0) ** 2 / dispersion - penalty
        is_material = direction * (volume + rate) > MIN_SHARE * abs(change)
        contributor = Contributor(
            dimension=dimension,
            member=member.label,
            contribution=volume + rate,
            volume_effect=volume,
            rate_effect=rate,
            presence="new" if not member.baseline.n else "both" if member.current.n else "vanished",
            is_significant=is_material and score > SIGNIFICANCE_THRESHOLD,
        )
        candidates.append((score, direction * contributor.contribution, contributor))
    if significant := [each for each in candidates if each[2].is_significant]:
        score, _, leader = max(significant, key=lambda each: each[0])
        return score, leader
    return max(each[0] for each in candidates), max(candidates, key=lambda each: each[1])[2]
