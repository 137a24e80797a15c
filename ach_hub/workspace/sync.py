"""The one way in which content reaches a workspace."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ..base.errors import AchError
from ..base.files import locked, write_whole
from . import checkout, lineage
from .journal import Change, Journal
from .plan import Plan
from .record import Record
from .store import PRIVATE, Manifest, Store, create_repository, share_packs
from .thinning import thin_backups

# Given the revision that the workspace has, if any: the Git pack that completes the wanted one.
Download = Callable[[str | None], Iterable[bytes]]

# A file that is saved while its merge is under way is merged again.
MAX_ROUNDS = 3


def sync(
    workspace: Path, revision: str, download: Download, lacking: Collection[str] = ()
) -> list[Change]:
    """Create `workspace`, or bring it to `revision`. With nothing to do, it writes nothing.

    `lacking` are files and folders that the hub could not fetch: the learner keeps what they have.
    """
    workspace = workspace.absolute()
    with opened(workspace) as (store, journal):
        changes = journal.recover()
        record = Record.load(workspace) or _recover(workspace, store)
        folders = tuple(f"{path}/" for path in lacking)
        held = {path: v for path, v in record.files.items() if f"{path}/".startswith(folders)}
        new = _manifest(store, record, revision, download) | held
        for _ in range(MAX_ROUNDS):
            plan = Plan(lineage.merge_base(record, new, journal.disk), new, store, journal)
            plan.make()
            wanted = Record(revision, new, lineage.after(plan, record.lineage, workspace))
            if plan.changes or record != wanted:
                changes += plan.changes + journal.commit(record, wanted, "update")
                record = Record.load(workspace) or wanted
            if record == wanted:
                break
        checkout.follow(workspace, store, revision)
        if changes:
            thin_backups(workspace, store)
        return list(dict.fromkeys(changes))


@contextmanager
def opened(workspace: Path) -> Iterator[tuple[Store, Journal]]:
    """Lock a workspace for writing, and turn failures into errors that a learner can act on."""
    private = workspace / PRIVATE
    try:
        if private.is_symlink() or private.is_file():
            private.rename(workspace / Journal(workspace).disk.free_name(PRIVATE, "mine"))
        with locked(private / "lock"), closing(Store(workspace)) as store:
            if not (private / ".gitignore").exists():
                write_whole(private / ".gitignore", "*\n")
            create_repository(store.path)
            if store.is_empty() and checkout.last_revision(workspace):  # After `git clean -x`.
                share_packs(workspace / ".git", store.path)
            yield store, Journal(workspace)
    except OSError as error:
        raise AchError(
            f"Can't update the workspace: {error.strerror} ({error.filename or workspace}). "
            "Nothing is lost. Put that right, then update again."
        ) from None


def _recover(workspace: Path, store: Store) -> Record:
    revision = checkout.last_revision(workspace)
    files = store.manifest(revision) if revision else None
    return Record() if files is None else Record(None, files)


def _manifest(store: Store, record: Record, revision: str, download: Download) -> Manifest:
    if record.revision == revision and not store.is_empty():
        return record.files
    files = store.manifest(revision)
    if files is None:
        have = record.revision
        store.add(download(have if have and store.manifest(have) is not None else None))
        files = store.manifest(revision)
    if files is None:
        raise AchError("The lessons did not arrive whole. Update again.")
    return files
