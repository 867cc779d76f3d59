"""The pages of an agent and of a policy's values."""

import numpy as np

from learnloop.estimate import Estimate, figure
from learnloop.reinforcement.agents.result import Agent, PolicyValues, Practice
from learnloop.reinforcement.environments.episodes import EpisodeScore
from learnloop.report.findings import findings_section
from learnloop.report.sections import Axis, Block, Curve, Listing, Plot, Report, Section, Stat, Stats

_MOST_LISTED = 30


def agent_page(agent: Agent) -> Report:
    practice, policy = agent.practice, agent.policy
    comparison = "against" if agent.beats_baseline else "which is not clearly better than"
    verdict = (
        f"It earns {figure(agent.mean_return.value)} an episode, {comparison} "
        f"{figure(agent.baseline.mean_return.value)} for acting at random."
    )
    learning: list[Block] = [_curve(practice, agent.evaluation, agent.baseline), _spread(agent.evaluation)]
    if practice.kept_from is not None:
        learning.append(
            f"The last {practice.selection_steps:,} steps went on trying networks from the second half of learning. "
            f"That of step {practice.kept_from:,} did best, and was then judged on other episodes."
        )
    maps: list[Block] = []
    if practice.grids:
        choices = np.fmax(policy.table(), -np.inf).argmax(axis=1)
        actions = [policy.actions.member(index) for index in range(policy.actions.size or 0)]
        maps = [grid.picture(agent.values, choices, actions) for grid in practice.grids]
    stats = [_stat("Mean return", agent.mean_return), _stat("At random", agent.baseline.mean_return), *_effort(agent)]
    return Report(
        f"An agent for {practice.environment}",
        verdict,
        "good" if agent.beats_baseline else "bad",
        [Stats(stats)],
        [Section("Learning", learning), Section("What it does", maps), findings_section(agent.findings)],
    )


def values_page(result: PolicyValues) -> Report:
    commonest = np.argsort(-result.visits, kind="stable")[: min(_MOST_LISTED, np.count_nonzero(result.visits))]
    rows = [
        [
            ", ".join(map(str, result.states.entries_at(state))),
            figure(result.values[state]),
            f"{result.visits[state]:,}",
        ]
        for state in commonest.tolist()
    ]
    blocks: list[Block] = [grid.picture(result.values, None) for grid in result.practice.grids]
    blocks.append(Listing(["State", "Value", "Visits"], rows, "The states most visited"))
    return Report(
        f"A policy's values in {result.practice.environment}",
        f"The policy earns {figure(result.mean_return.value)} an episode.",
        opening=[Stats([_stat("Mean return", result.mean_return), *_effort(result)])],
        sections=[
            Section("Values", blocks),
            Section("Returns", [_spread(result.evaluation)]),
            findings_section(result.findings),
        ],
    )


def _stat(label: str, estimate: Estimate) -> Stat:
    return Stat(label, figure(estimate.value), estimate.span())


def _effort(result: Agent | PolicyValues) -> list[Stat]:
    practice = result.practice
    return [
        Stat("Steps of learning", f"{practice.steps:,}", f"{practice.method}, discount {practice.discount:g}"),
        Stat("Steps an episode", figure(result.evaluation.mean_steps), "when judged"),
    ]


def _curve(practice: Practice, evaluation: EpisodeScore, baseline: EpisodeScore) -> Plot:
    judged, chance = evaluation.mean_return, baseline.mean_return.value
    curves = [
        Curve(practice.curve.steps, practice.curve.returns, "While learning"),
        Curve([practice.steps], [judged.value], "On fresh episodes", "marks", [judged.low], [judged.high]),
        Curve([0, practice.steps], [chance, chance], "At random", "guide"),
    ]
    caption = "While it learns it also takes random actions, which cost it some return. When judged it takes none."
    return Plot("Learning curve", Axis("Steps"), Axis("Mean return"), curves, caption=caption)


def _spread(evaluation: EpisodeScore) -> Plot:
    counts, edges = np.histogram(evaluation.returns, bins=15)
    title = f"Returns of {len(evaluation.returns):,} fresh episodes"
    return Plot(title, Axis("Return"), Axis("Episodes"), [Curve(edges, counts, style="columns")])
