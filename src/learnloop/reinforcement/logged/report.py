"""A learned policy in a few lines of text, and as a page."""

import math
from typing import TYPE_CHECKING

import numpy as np

from learnloop.estimate import aligned, figure
from learnloop.findings import noticed
from learnloop.reinforcement.logged.value import ActionsByBand, LoggedAction, PolicyValue
from learnloop.report.findings import findings_section
from learnloop.report.sections import Axis, Curve, HeatMap, Listing, Plot, Report, Section, Stat, Stats, Tone
from learnloop.wording import listing

if TYPE_CHECKING:
    from learnloop.reinforcement.logged.result import LoggedPolicy

_MOST_ACTIONS_SHOWN = 8
_HOW_JUDGED = (
    "Each fold of the log judges the policy that the rest of it learned, and the action that the rest picked. "
    "A gain is over the logging policy. Effective rows are how many of a policy's own the log is worth."
)
_ESTIMATORS = (
    "Inverse propensity reweights the logged rewards. Self-normalised divides by the weights' sum. Doubly robust "
    "reweights only a reward model's errors. These intervals are plain resampling: those above also allow for rare "
    "rewards, for actions that the log lacks, and for the policy's having been chosen."
)


def describe(policy: "LoggedPolicy") -> str:
    rows: list[tuple[str, ...]] = [(_measure(policy), "value", "95% interval", "gain", "95% interval")]
    rows += [_row(policy, name, own)[:5] for name, own in policy.values.items()]
    lines = [_what(policy), "", _verdict(policy)[0], "", *aligned(rows)]
    taken = [f"{own.action!r} in {own.share:.0%}" for own in _most_taken(policy) if own.share >= 0.005]
    return "\n".join([*lines, "", f"It takes {', '.join(taken)} of rows.", *noticed(policy.findings)])


def page(policy: "LoggedPolicy") -> Report:
    headlines = {
        "Learned policy": policy.value,
        "Logging policy": policy.values["logging"].value,
        "Gain": policy.gain,
        "Gain over one action for all": policy.gain_over_single,
    }
    stats = Stats([Stat(label, figure(own.value), own.span()) for label, own in headlines.items()])
    header = ("Policy", "Value", "95% interval", "Gain", "95% interval", "Effective rows", "Unsupported")
    values = Listing(header, [_row(policy, name, own) for name, own in policy.values.items()], caption=_HOW_JUDGED)
    sections = [
        Section("What each policy is worth", [_intervals(policy), values]),
        Section(
            "What the learned policy does", [_actions(policy), *(_profile(policy, own) for own in policy.profiles)]
        ),
        Section("By each estimator", [_estimators(policy)]),
        findings_section(policy.findings),
    ]
    return Report(f"A policy for {policy.action}", *_verdict(policy), [_what(policy), stats], sections)


def _what(policy: "LoggedPolicy") -> str:
    context = f"by {listing(column.name for column in policy.columns)}" if policy.columns else "with no context"
    size = f"{policy.rows:,} rows" + (f" in {policy.episodes:,} episodes" if policy.episodes else "")
    return f"Chooses {policy.action!r} among {len(policy.actions)} actions, {context}. Learned from {size}."


def _measure(policy: "LoggedPolicy") -> str:
    if not policy.episodes:
        return f"mean {policy.reward}"
    return f"{'total' if policy.discount == 1 else 'discounted'} {policy.reward} per episode"


def _verdict(policy: "LoggedPolicy") -> tuple[str, Tone]:
    always = f"always taking {policy.best_action!r}"
    if policy.beats_baseline:
        also = f"It also beats {always}." if policy.beats_single else f"The log does not show that it beats {always}."
        return f"The learned policy beats the logging policy, by {policy.gain}. {also}", "good"
    if policy.values["single"].gain.low > 0:
        return f"The log does not show a gain from the learned policy, but it does from {always}.", "warning"
    if policy.gain.high < 0:
        return "The learned policy is worse than the logging policy. Keep the present rule.", "bad"
    return "The log does not show that the learned policy beats the logging policy.", "warning"


def _label(policy: "LoggedPolicy", name: str) -> str:
    return f"always {policy.best_action}" if name == "single" else name


def _row(policy: "LoggedPolicy", name: str, own: PolicyValue) -> tuple[str, ...]:
    gain = ("", "") if name == "logging" else (figure(own.gain.value), own.gain.span())
    support = f"{own.effective_rows:,.0f}", f"{own.unsupported:.0%}" if own.unsupported else "–"
    return _label(policy, name), figure(own.value.value), own.value.span(), *gain, *support


def _intervals(policy: "LoggedPolicy") -> Plot:
    values, low, high = np.array([(own.value.value, own.value.low, own.value.high) for own in policy.values.values()]).T
    names, places = [_label(policy, name) for name in policy.values], np.arange(len(values))
    edges = (-0.5, len(values) - 0.5)
    curves = [Curve(edges, [values[1]] * 2, style="guide"), Curve(places, values, style="marks", low=low, high=high)]
    return Plot("Values, with 95% intervals", Axis(ticks=names, limits=edges), Axis(_measure(policy)), curves)


def _most_taken(policy: "LoggedPolicy") -> list[LoggedAction]:
    return sorted((own for own in policy.by_action if own.share), key=lambda own: -own.share)[:_MOST_ACTIONS_SHOWN]


def _actions(policy: "LoggedPolicy") -> Listing:
    rows = [
        (str(own.action), f"{own.share:.1%}", f"{own.rows / policy.rows:.1%}", f"{own.rows:,}", _cell(own.mean_reward))
        for own in sorted(policy.by_action, key=lambda own: (-own.share, -own.rows))
    ]
    caption = "A logged mean reflects who was given the action, as well as what it did."
    return Listing(("Action", "Learned share", "Logged share", "Rows", "Logged mean"), rows, caption=caption)


def _profile(policy: "LoggedPolicy", profile: ActionsByBand) -> HeatMap:
    shown = [policy.by_action.index(own) for own in _most_taken(policy)]
    actions = Axis(policy.action, ticks=[str(policy.actions[place]) for place in shown])
    shares = np.array(profile.shares)[:, shown]
    return HeatMap(f"Actions by {profile.column}", Axis(profile.column, ticks=profile.bands), actions, shares, ".0%")


def _estimators(policy: "LoggedPolicy") -> Listing:
    rows = [
        (_label(policy, name), estimator.replace("_", " "), _cell(own.value), own.span() if own.low == own.low else "–")
        for name, value in policy.values.items()
        for estimator, own in value.estimators.items()
    ]
    return Listing(("Policy", "Estimator", "Value", "95% interval"), rows, caption=_ESTIMATORS)


def _cell(value: float) -> str:
    return "–" if math.isnan(value) else figure(value)
