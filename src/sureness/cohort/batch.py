"""Every lesion of a manifest: what an earlier run finished is kept, and the rest is spread."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace

from sureness.cohort.case import Case
from sureness.cohort.fingerprints import fingerprint_cases
from sureness.cohort.manifest import Manifest
from sureness.cohort.measuring import check_case
from sureness.cohort.records import Outcome, Record
from sureness.cohort.store import LesionStore
from sureness.cohort.worker import Draw, StudyCases, StudyWork, crashed, failure
from sureness.errors import InputError
from sureness.files import OutputFolder
from sureness.parallel import as_finished, jobs_for_each
from sureness.progress import console
from sureness.settings import ExtractionSettings


def measure_cohort(
    manifest: Manifest,
    store: LesionStore | None,
    settings: ExtractionSettings,
    draw_overlay: Draw,
    n_jobs: int,
) -> dict[str, Record]:
    """A record for each case, in the manifest's order. With a store, its files are written too."""
    records = {case.id: record for case in manifest.cases if (record := _without_work(case))}
    pending = [case for case in manifest.cases if case.id not in records]
    # One study is not worth a process. Among several, the last one left may be one that crashes.
    isolated = len(_by_study(pending)) > 1
    fingerprints: dict[str, str] = {}
    if store:
        _protect_inputs(store.folder, manifest.cases)
        fingerprints = dict(fingerprint_cases(_by_study(pending), settings))
        earlier = {i: record for i, mark in fingerprints.items() if (record := store.load(i, mark))}
        if earlier:
            console.print(f"{len(earlier):,} of {len(pending):,} lesions are already done.")
        records |= earlier
        pending = [case for case in pending if case.id not in earlier]
        store.check(case.id for case in pending)
        store.keep_only(earlier)

    studies = _by_study(pending)
    finished = as_finished(
        StudyWork(settings, draw_overlay if store else None, jobs_for_each(len(studies), n_jobs)),
        studies,
        n_jobs=n_jobs,
        on="processes",
        label="Measuring studies",
        if_crashed=crashed if isolated else None,
    )
    with closing(finished):
        for index, outcomes in finished:
            for case, outcome in zip(studies[index][1], outcomes, strict=True):
                notes = list(map(manifest.shorten, outcome.record.notes))
                records[case.id] = replace(outcome.record, notes=notes)
                if store:
                    kept = Outcome(records[case.id], outcome.mask, outcome.overlay)
                    store.save(case.id, fingerprints[case.id], kept)
    return {case.id: records[case.id] for case in manifest.cases}


def _without_work(case: Case) -> Record | None:
    if case.decision == "rejected":
        return Record("rejected", ["Rejected in the workstation."])
    try:
        check_case(case)
    except InputError as error:
        return failure(error)
    return None


def _by_study(cases: Iterable[Case]) -> list[StudyCases]:
    groups = defaultdict(list)
    for case in cases:
        if case.study:
            groups[case.study].append(case)
    return list(groups.items())


def _protect_inputs(folder: OutputFolder, cases: Sequence[Case]) -> None:
    studies = {case.study for case in cases if case.study}
    folder.protect([*studies, *(path for case in cases for path in case.location.files)])
    out = folder.path.resolve()
    for study in studies:
        if out.is_relative_to(study.resolve()):
            raise InputError(
                f"The output folder is within the study {study}, where its masks could be taken "
                "for frames. Choose a folder outside the studies."
            )
