"""A folder of DICOM files, scanned once."""

from dataclasses import replace
from pathlib import Path

from sureness.errors import InputError
from sureness.image import Study
from sureness.readers.dicom.assembly import assemble
from sureness.readers.dicom.choosing import Verdict, choose, describe, is_lookalike
from sureness.readers.dicom.slices import Contents
from sureness.readers.dicom.stacks import Stack, gather_stacks, split_series
from sureness.readers.paths import damaged
from sureness.readers.source import Choice, Finding, Source


class DicomSource(Source):
    def __init__(self, path: Path, names: list[str]) -> None:
        self._path = path
        self._contents = Contents(names, path)
        self._series = split_series(self._contents.slices)
        self._stacks: dict[frozenset[int], list[Stack]] = {}
        self._studies: dict[Stack, Study] = {}

    def assemble(self, choice: Choice) -> Study:
        if choice.files:
            raise InputError(f"{self._path} is DICOM: name its frames with `series`, not by file.")
        verdict = self._verdict(choice)
        self._refuse_damage(verdict.chosen, choice)
        present = sorted({series.acquisition.series_number for series in self._series})
        if absent := sorted(set(choice.series).difference(present)):
            raise InputError(
                f"{self._path} has no MR series {' '.join(map(str, absent))}. "
                f"Its series are {' '.join(map(str, present))}."
            )
        if verdict.problem or verdict.chosen is None:
            raise InputError(f"{self._path} {verdict.problem}")
        if verdict.chosen not in self._studies:
            self._studies[verdict.chosen] = assemble(verdict.chosen, self._path)
        study = self._studies[verdict.chosen]
        return replace(study, notes=study.notes + _passed_over(verdict.chosen, verdict))

    def findings(self, choice: Choice) -> list[Finding]:
        verdict = self._verdict(choice)
        found = _findings(verdict.chosen, "") if verdict.chosen else []
        for stack, reason in verdict.reasons.items():
            found += _findings(stack, reason)
        if choice.series:
            rest = [s for s in self._series if s.acquisition.series_number not in choice.series]
            for stack in gather_stacks(rest, chosen_by_user=False):
                found += _findings(stack, "not among the series asked for")
        for other, count in self._contents.others.items():
            name = "other files" if other.series_number is None else f"series {other.series_number}"
            found.append(Finding(name, f"{count} file(s)", False, other.reason, other.description))
        found += [
            Finding(f.file, "", False, "cut short or damaged") for f in self._contents.damaged
        ]
        return list(dict.fromkeys(found))

    def _verdict(self, choice: Choice) -> Verdict:
        named = frozenset(choice.series)
        if named not in self._stacks:
            series = [s for s in self._series if not named or s.acquisition.series_number in named]
            self._stacks[named] = gather_stacks(series, chosen_by_user=bool(named))
        return choose(self._stacks[named], choice)

    def _refuse_damage(self, chosen: Stack | None, choice: Choice) -> None:
        """A damaged file is harmless only in a series that is known not to be the study's."""
        ours = {one.series_uid for one in chosen.acquisitions} if chosen else set()
        others = {series.acquisition.series_uid for series in self._series} - ours
        # An empty file of one slice shows as a gap. One of a whole frame would not.
        if self._contents.empty and chosen and chosen.slices[0].pixels.format.n_frames > 1:
            raise damaged(self._contents.empty[0])
        for file, series_uid in self._contents.damaged:
            if chosen is None or not series_uid or series_uid in ours:
                raise damaged(file)
            # A series with no sound file could be a whole frame, as in enhanced DICOM.
            if series_uid not in others and not choice.series:
                raise damaged(file)


def _findings(stack: Stack, reason: str) -> list[Finding]:
    descriptions = dict.fromkeys(one.description for one in stack.acquisitions if one.description)
    return [Finding(stack.name, describe(stack), not reason, reason, '", "'.join(descriptions))]


def _passed_over(chosen: Stack, verdict: Verdict) -> tuple[str, ...]:
    return tuple(
        f"Left out: {stack.name}, on this grid but "
        + (
            f"described as {stack.described_as}."
            if stack.described_as
            else "with other settings or after the dynamic run."
        )
        for stack in verdict.reasons
        if is_lookalike(stack, chosen)
    )
