"""Hand-ins as one zip file, with a manifest of the hub's times and digests. It blocks."""

import hashlib
import zipfile
from collections import defaultdict
from collections.abc import Generator, Sequence

from ..base.spreadsheets import as_csv
from ..launch.work import folder_of
from ..workspace.archive import Sink
from .hand_ins import HandIn, HandIns, counted
from .timetable import Timetable

MANIFEST, SUMS = "manifest.csv", "SHA256SUMS"
HEADINGS = (
    *("learner", "lesson", "folder", "counts", "state", "late", "by", "taken", "deadline"),
    *("seconds_after_deadline", "receipt", "commit", "left_out"),
)


def those_that_count(hand_ins: Sequence[HandIn]) -> set[int]:
    versions = defaultdict(list)
    for each in hand_ins:
        versions[each.user, each.lesson].append(each)
    return {best.id for best in map(counted, versions.values()) if best}


def archive_of(
    store: HandIns, table: Timetable, hand_ins: Sequence[HandIn]
) -> Generator[bytes, None, None]:
    """Yield the file in chunks that are never empty. No file in it has a learner's time."""

    def when(instant: float | None) -> str:
        return table.local(instant).isoformat(timespec="seconds") if instant else ""

    sink, counting, rows, sums = Sink(), those_that_count(hand_ins), [], []
    with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED) as archive:
        for each in sorted(hand_ins, key=lambda each: (each.user, each.lesson, each.id)):
            folder = f"learners/{folder_of(each.user)}/{each.id}" + "-late" * each.late
            for path, data in store.files(each).items():
                info = zipfile.ZipInfo(f"{folder}/{path}", table.local(each.taken).timetuple()[:6])
                info.external_attr = 0o100644 << 16
                archive.writestr(info, data, zipfile.ZIP_DEFLATED)
                sums.append(f"{hashlib.sha256(data).hexdigest()}  {info.filename}\n")
                yield from filter(None, [sink.take()])
            counts, late = ("yes" if x else "no" for x in (each.id in counting, each.late))
            after = max(0, round(each.taken - (each.deadline or each.taken)))
            about = (each.user, each.path, folder * bool(each.file), counts, each.state, late)
            times = (each.by, when(each.taken), when(each.deadline), after)
            rows.append((*about, *times, each.digest, each.commit, " | ".join(each.left_out)))
        archive.writestr(MANIFEST, as_csv(HEADINGS, rows))
        archive.writestr(SUMS, "".join(sums))
    yield sink.take()
