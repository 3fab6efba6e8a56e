"""Measures an experiment's points. Data that several share is prepared once, a person to a task."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from simeye.arrays import Array
from simeye.dataset.dataset import Dataset, groups_of
from simeye.dataset.images import ArrayImages
from simeye.design.layout import Layout
from simeye.design.study import Study
from simeye.errors import InputError
from simeye.estimators import estimator_class
from simeye.evaluation.cluster import Workers
from simeye.evaluation.runner import Runner, Task
from simeye.evaluation.scoring import Score, score
from simeye.evaluation.simulated import simulated_score
from simeye.results import folder
from simeye.results.records import MEASURING, Trial
from simeye.results.store import Store
from simeye.search.driver import Progress
from simeye.search.stages import Stages
from simeye.search.sweep_points import Experiment, Point, Sources


def measure(
    experiment: Experiment, store: Store, workers: Workers, progress: Callable[[Progress], None]
) -> tuple[list[Trial], dict[int, Score]]:
    """A trial and a score for every point. Those already in the store are not measured again."""
    points, sources = experiment.points, experiment.sources
    trials, scores = store.trials(), store.scores(MEASURING)
    check, shared = cache(Stages(sources.study, sources.recording).check), workers.share(sources)
    batches: dict[object, list[int]] = {}
    alone: list[tuple[int, Task]] = []  # points with a population model, which share no frames
    for number in (number for number in range(len(points)) if number not in scores):
        check(points[number].layout)  # it may refuse the study, and should do so before any work
        if sources.recording or sources.study.settled_for(points[number].estimator).points is None:
            batches.setdefault(points[number].shares, []).append(number)
        else:
            alone.append((number, (_simulate, shared, points[number])))

    def save(number: int, result: Score) -> Score:
        if number not in trials:
            point = points[number]
            table = folder.portable(point.layout).table()
            checked = (*check(point.layout), result.error)
            trials[number] = Trial(number, point.params, table, *checked, chance=result.chance.mean)
            store.add_trial(trials[number])
        store.add_score(MEASURING, number, result)
        return result

    def report(done: dict[int, Score]) -> None:
        progress(Progress(MEASURING, len(done), len(points)))

    report(scores)
    for numbers in batches.values():
        data = workers.share(_prepared([points[n] for n in numbers], sources, shared, workers))
        tasks = [(n, (_measure, data, points[n], sources.study)) for n in numbers]
        Runner(workers, scores, save, report).run(tasks)
    Runner(workers, scores, save, report).run(alone)
    return [trials[number] for number in range(len(points))], scores


def _prepared(points: Sequence[Point], sources: Sources, shared: Any, workers: Workers) -> Dataset:
    """The cameras and people that any of these points uses, as their estimators take them."""
    cameras = {camera.name: camera for point in points for camera in point.layout.cameras}
    first = points[0]
    whole = replace(first, layout=first.layout.changed(cameras=tuple(cameras.values())))
    data = sources.under(first.conditions).dataset(whole.layout)
    masks = [people.mask(data) for people in {point.people for point in points}]
    # People are prepared whole, so that a point's data never depends on what else is pending.
    wanted = np.flatnonzero(np.isin(data.subject, data.subject[np.any(masks, axis=0)]))
    data = data.select(wanted)
    usable = np.flatnonzero(data.usable)
    people = [usable[rows] for rows in groups_of(data.subject[usable])]
    tasks = ((k, (_prepare, shared, whole, wanted[rows])) for k, rows in enumerate(people))
    frames: dict[str, Array] = {}
    made: dict[str, Array] = {}
    left_out = data.left_out.astype(object)

    def gather(index: int, part: Dataset) -> tuple[tuple[str, ...], ...]:
        rows = people[index]
        read = {name: images.read(np.arange(len(rows))) for name, images in part.images.items()}
        for columns, arrived in ((frames, read), (made, part.prepared)):
            for name, values in arrived.items():
                if name not in columns:
                    columns[name] = np.zeros((len(data), *values.shape[1:]), values.dtype)
                columns[name][rows] = values
        left_out[rows] = part.left_out
        return part.stacks

    stacks = Runner(workers, save=gather).run(tasks).get(0, data.stacks)
    images = {name: ArrayImages(values) for name, values in frames.items()}
    return replace(data, images=images, prepared=made, left_out=left_out.astype(str), stacks=stacks)


def _prepare(sources: Sources, point: Point, rows: Array) -> Dataset:
    data = sources.under(point.conditions).dataset(point.layout).select(rows)
    try:
        return estimator_class(point.estimator).prepare(data)
    except InputError as error:
        raise _about(point, error) from None


def _simulate(sources: Sources, point: Point) -> Score:
    protocol = sources.study.settled_for(point.estimator)
    simulator = replace(sources.simulator(point.conditions), protocol=protocol)
    try:
        return simulated_score(simulator, point.layout, point.estimator)
    except InputError as error:
        raise _about(point, error) from None


def _measure(data: Dataset, point: Point, study: Study) -> Score:
    data = point.people.select(_seen_by(data, point.layout))
    try:
        return score(
            data, point.estimator, point.split, study.seed, plan=point.plan, prepared=True,
            calibrated_by=study.settled_for(point.estimator).calibrated_by,
        )  # fmt: skip
    except InputError as error:
        raise _about(point, error) from None


def _seen_by(data: Dataset, layout: Layout) -> Dataset:
    names = [name for stack in layout.stacks for name in stack]
    if not data.images.keys() >= set(names):  # then they were prepared for this layout alone
        return data
    images = {name: data.images[name] for name in names}
    return replace(data, images=images, stacks=layout.stacks)


def _about(point: Point, error: InputError) -> InputError:
    where = ", ".join(f"{name} = {value}" for name, value in point.params.items())
    return InputError(f"the point with {where}: {error}")
