"""Every lesion of a manifest: what an earlier run finished is kept, and the rest is spread."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from sureness.cohort.case import ACCEPTED_EARLIER, Case
from sureness.cohort.manifest import Manifest
from sureness.cohort.measuring import check_case
from sureness.cohort.records import Record
from sureness.cohort.store import LesionStore, case_paths, fingerprint_cases
from sureness.cohort.worker import Draw, StudyCases, StudyWork, crashed, failure
from sureness.errors import InputError
from sureness.files import OutputFolder
from sureness.parallel import as_finished, jobs_for_each
from sureness.privacy import PATH_SIGN, hide_paths
from sureness.progress import say
from sureness.readers.study import study_files
from sureness.settings import ExtractionSettings


def measure_cohort(
    manifest: Manifest,
    store: LesionStore | None,
    settings: ExtractionSettings,
    draw_overlay: Draw,
    n_jobs: int,
) -> dict[str, Record]:
    """A record for each case, in the manifest's order. With a store, its files are written too."""
    unworked = [(case, record) for case in manifest.cases if (record := _without_work(case))]
    records = {case.id: _to_keep(case, record) for case, record in unworked}
    pending = [case for case in manifest.cases if case.id not in records]
    # One study is not worth a process. Among several, the last one left may be one that crashes.
    isolated = len(_by_study(pending)) > 1
    fingerprints: dict[str, str] = {}
    if store:
        _protect_inputs(store.folder, manifest.cases)
        fingerprints = dict(fingerprint_cases(_by_study(pending), settings))
        earlier = {i: record for i, mark in fingerprints.items() if (record := store.load(i, mark))}
        if earlier:
            say(f"{len(earlier):,} of {len(pending):,} lesions are already done.")
        records |= earlier
        pending = [case for case in pending if case.id not in earlier]
        store.check(pending)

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
                record = records[case.id] = _to_keep(case, outcome.record)
                if store:
                    store.save(case.id, fingerprints[case.id], outcome._replace(record=record))
    if store:
        # The studies' folder may have gone away meanwhile.
        store.check([case for case in pending if records[case.id].status == "failed"])
        store.set_aside_all_but([i for i, record in records.items() if record.status == "ok"])
    for case in manifest.cases:
        if case.accepted_earlier and records[case.id].status == "ok":
            records[case.id] = records[case.id].flagged(ACCEPTED_EARLIER)
    return {case.id: records[case.id] for case in manifest.cases}


def _to_keep(case: Case, record: Record) -> Record:
    """Every record passes here: a failure is told in full, and what is kept names no file."""
    if record.status == "failed":
        say(f"Failed, {case.id}: {' '.join(record.notes)}")
    if not any(map(PATH_SIGN.search, record.notes)):
        return record
    aliases = _aliases(case)
    return replace(
        record,
        notes=[hide_paths(note, aliases) for note in record.notes],
        flags=[hide_paths(flag, aliases) for flag in record.flags],
    )


def _aliases(case: Case) -> dict[Path, str]:
    """A name without identity for each of the case's paths, and for all within and above them."""
    aliases: dict[Path, str] = {}
    for role, path in case_paths(case).items():
        try:
            files = study_files(path)
        except (InputError, OSError):  # a part that cannot be read is named in the message
            files = list(path.rglob("*"))
        aliases |= {file: f"[{role} file {n}]" for n, file in enumerate(files, 1)}
        aliases |= dict.fromkeys((path, path.resolve()), f"[{role}]")
    folders = {
        above for near in {path.parent for path in aliases} for above in (near, *near.parents)
    }
    return aliases | {path: "[folder]" for path in folders if path.name and path not in aliases}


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
