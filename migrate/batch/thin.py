"""Follows a thin archive to its members, which are files of their own."""

import os
from collections.abc import Mapping, Sequence

from formats import containers
from formats.containers import Rewritten, magic
from formats.errors import Refusal
from formats.ir import BitcodeFile, Linkage
from migrate.engine import Migration, linker_name
from migrate.output import files
from rules import Options, change

_NOT_LISTED = (*Linkage.LOCAL, Linkage.AVAILABLE_EXTERNALLY, Linkage.APPENDING)


class ThinMigration(Migration):
    """A thin archive can name any path. With `roots`, only members below them may be written."""

    is_thin = True

    def __init__(self, options: Options, archive: str, roots: Sequence[str] | None) -> None:
        super().__init__(options)
        self._directory = os.path.dirname(files.resolve(archive))
        self._roots = None if roots is None else [self._directory, *map(files.resolve, roots)]

    def external(self, path: str, member: str, size: int, listed: Sequence[bytes]) -> Rewritten:
        path = files.resolve(os.path.join(self._directory, path))
        if not os.path.isfile(path):
            raise Refusal("the thin archive's member is missing, or no regular file")
        old = self.other_files.get(path) or files.read(path)
        new, renames = containers.rewrite(old, self, member)
        if new is not old:
            if self._roots and not any(os.path.commonpath([r, path]) == r for r in self._roots):
                raise Refusal(
                    "the thin archive's member lies outside the inputs and the working directory: "
                    "name its directory as an input too"
                )
            self.other_files[path] = new
        if containers.identify(new[: containers.HEAD_BYTES]) == magic.BITCODE:
            renames = _index_renames(listed, new) or renames
        if new is old and (renames or size != len(new)):
            found = change(None, "entry in the thin archive", "stale", "as the member is")
            self.findings.append(found._replace(member=member))
        return Rewritten(new, renames)


def _index_renames(listed: Sequence[bytes], bitcode: bytes) -> Mapping[bytes, bytes]:
    """The renames that bring the archive's symbol index up to date with a member.

    The index is stale if the member was migrated alone, or by a run that was then killed.
    """
    defined = {
        linker_name(module, symbol.name)
        for module in BitcodeFile(bitcode).modules
        for symbol in (module.symbols if module.has_ir else ())
        if not symbol.is_declaration and symbol.linkage not in _NOT_LISTED
    }
    stale = sorted(name for name in set(listed) - defined if b"_Z" in name)
    fresh = sorted(name for name in defined - set(listed) if b"_Z" in name)
    return dict(zip(stale, fresh, strict=True)) if len(stale) == len(fresh) else {}
