"""The warnings that no rule gives, since they are about a file and not about a module's IR."""

from rules import WarningKind

NATIVE_CODE = WarningKind(
    "native-code", "Native code lies beside bitcode that changed, and may now disagree with it."
)
UNSUPPORTED_CONTAINER = WarningKind(
    "unsupported-container", "Something that may hold bitcode cannot be rewritten, and is kept."
)
TRAILING_BYTES = WarningKind(
    "trailing-bytes", "Padding or stray bytes follow the bitcode, and LLVM rejects the file."
)
UNFOLLOWED_INPUT = WarningKind(
    "unfollowed-input", "`link` cannot replace a file that needs a change and that may be linked."
)
CANNOT_VERIFY = WarningKind(
    "cannot-verify", "The verifier rejects the input too, so it says nothing of the result."
)
LOST_DEBUG_INFO = WarningKind(
    "lost-debug-info", "Textual IR has debug info that is invalid or too old, and loses it."
)
TEXT_DIALECT = WarningKind(
    "text-dialect", "Text is not downgraded for a target before LLVM 22. Name the output `.bc`."
)
LOST_SUMMARY = WarningKind("lost-summary", "Textual IR has a ThinLTO summary, and loses it.")
