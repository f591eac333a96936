"""`ar` archives, regular and thin."""

from formats import text
from formats.containers import archive_index, archive_members, bitcode, magic
from formats.containers.archive_members import BSD_ALIGNMENT, MAGIC_BYTES, Member
from formats.containers.visitor import Rewritten
from formats.containers.walk import Walk
from formats.errors import BcmigrateError, FormatError
from formats.light import Mapping, Sequence


def rewrite(data: bytes, walk: Walk) -> Rewritten:
    thin = magic.identify(data) == magic.THIN_ARCHIVE
    if thin and (walk.member or walk.depth):
        # Its paths are relative to its own directory, which a member lacks. They could also loop.
        return walk.unsupported(data, "nested thin archive")
    members = archive_members.read(data, thin)
    files = [member for member in members if not member.special]
    if thin:
        changes = _follow(files, walk, archive_index.listed(data, members))
    else:
        changes = _visit(files, walk, _is_darwin(data, members))
    if not changes:
        return Rewritten(data, {})
    renames = {file.offset: changes.get(file.offset, {}) for file in files}
    indexes = archive_index.renamed(data, members, renames)
    for index in indexes:
        index.write()
    moved, at = {}, MAGIC_BYTES
    for member in members:
        moved[member.offset], at = at, member.end_at(at)
    for index in indexes:
        index.write(moved)
    chunks = [chunk for member in members for chunk in member.written_at(moved[member.offset])]
    return Rewritten(b"".join([data[:MAGIC_BYTES], *chunks]), {})


def _is_darwin(data: bytes, members: Sequence[Member]) -> bool:
    """Darwin's archives are BSD's, with newlines that pad each member's data and count as data."""
    return len(data) % BSD_ALIGNMENT == 0 and all(
        member.bsd_name and member.offset % BSD_ALIGNMENT == 0 for member in members
    )


def _visit(files: Sequence[Member], walk: Walk, darwin: bool) -> archive_index.Renames:
    """Replaces the members that change, and gives the renames of each."""
    changes: dict[int, Mapping[bytes, bytes]] = {}
    for file in files:
        old = file.data
        if darwin and magic.identify(old) == magic.BITCODE:
            # LLVM allows only 8 bytes after the bitcode, so drop the old padding first.
            old = old[: max(bitcode.end(old, 0), len(old.rstrip(b"\n")))]
        new, renames = walk.child(file.name, "()").visit_member(old)
        if new is not old:
            padding = (file.size - len(new)) % BSD_ALIGNMENT if darwin else 0
            file.replace(new + b"\n" * padding)
            changes[file.offset] = renames
    return changes


def _follow(
    files: Sequence[Member], walk: Walk, listed: Mapping[int, list[bytes]]
) -> archive_index.Renames:
    """The same for a thin archive, which has only the size and the symbols of each member."""
    changes: dict[int, Mapping[bytes, bytes]] = {}
    # A file may be listed twice. A second visit would find it migrated, and report no renames.
    seen: dict[bytes, tuple[int, Mapping[bytes, bytes]] | None] = {}
    for file in files:
        if not file.name or b"\0" in file.name:
            raise FormatError("a thin archive's member has no usable path", file.offset)
        if file.name not in seen:
            child = walk.child(file.name, "()")
            try:
                result = walk.visitor.external(
                    text.decode(file.name), child.member, file.size, listed[file.offset]
                )
            except BcmigrateError as error:
                child.blame(error)
                raise
            seen[file.name] = (len(result.data), result.renames) if result else None
        if (now := seen[file.name]) and now != (file.size, {}):
            file.size, changes[file.offset] = now
    return changes
