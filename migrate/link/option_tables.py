"""The options whose value may be the next argument. A test compares them with the real programs."""

# GNU ld, gold and lld. Each takes one dash or two before a long name. Where they disagree,
# the option is left out: a value is seldom a file that needs a change, but an input may be.
LINKER_LETTERS = frozenset("AFILOPRTYabcefhlmouyz")
LINKER_NAMES = frozenset(
    """
    Map Tbss Tdata Tldata-segment Trodata-segment Ttext Ttext-segment android-memtag-mode
    architecture assert audit auxiliary build-id-chunk-size-for-treehash
    build-id-min-file-size-for-treehash call-graph-ordering-file compress-debug-sections
    compress-sections ctf-share-types dT debug default-script defsym depaudit dependency-file
    dynamic-linker dynamic-list entry error-handling-script error-limit exclude-libs
    export-dynamic-symbol export-dynamic-symbol-list filter fini flavor flto-partition format
    fuse-ld gpsize hash-bucket-empty-fraction hash-size hash-style icf icf-iterations
    ignore-unresolved-symbol image-base in-implib incremental-base incremental-patch init
    irpgo-profile just-symbols keep-unique library library-path load-pass-plugin
    lto-known-safe-vtables max-cache-size mllvm mri-script oformat opt-remarks-filename
    opt-remarks-format opt-remarks-hotness-threshold opt-remarks-passes orphan-handling out-implib
    output pack-dyn-relocs plugin plugin-opt print-symbol-counts print-symbol-order remap-inputs
    remap-inputs-file reproduce require-defined retain-symbols-file rosegment-gap rpath rpath-link
    rsp-quoting script section-ordering-file section-start shuffle-sections soname sort-section
    spare-dynamic-tags split-stack-adjust-size stub-group-size symbol-ordering-file sysroot target2
    task-link thinlto-cache-policy thinlto-distributor-arg thinlto-remote-compiler-arg
    thinlto-remote-compiler-prepend-arg thread-count thread-count-final thread-count-initial
    thread-count-middle time-trace-granularity trace-symbol undefined-glob
    unresolved-symbols version-exports-section version-script warn-backrefs-exclude why-live wrap
    """.split()  # noqa: SIM905
)
# GNU ld takes any unambiguous start of a name. These are the shortest of those that matter here.
LINKER_ABBREVIATIONS = {
    "Bst": "Bstatic",
    "Bd": "Bdynamic",
    "stati": "static",
    "non": "non_shared",
    "ca": "call_shared",
    "nm": "nmagic",
    "om": "omagic",
    "relo": "relocatable",
    "pu": "push-state",
    "po": "pop-state",
    "library-": "library-path",
    "outp": "output",
    "form": "format",
    "sc": "script",
    "sy": "sysroot",
    "j": "just-symbols",
    "depe": "dependency-file",
}

LLVM_LINK_LETTERS = frozenset("o")
LLVM_LINK_NAMES = frozenset({"o", "import", "summary-index"})

# GCC and clang, but for the options that pass their value on to another tool.
DRIVER = frozenset(
    """
    -A -B -D -F -G -I -L -MF -MJ -MQ -MT -T -U -b -e -l -o -u -x -z
    --analyzer-output --config --define-macro --entry --force-link --imacros --include
    --include-directory --language --library-directory --output --param --prefix --rtlib
    --serialize-diagnostics --specs --std --stdlib --sysroot --undefine-macro --vfsoverlay
    -Xanalyzer -Xassembler -Xclangas -Xcuda-fatbinary -Xcuda-ptxas -arch -aux-info -ccc-gcc-name
    -ccc-install-dir -cxx-isystem -darwin-target-variant -darwin-target-variant-triple
    -dependency-dot -dependency-file -dsym-dir -dumpbase -dumpbase-ext -dumpdir
    -fdebug-compilation-dir -fexperimental-openacc-macro-override -filelist
    -fmodules-user-build-path -framework -ftrapv-handler -gen-cdb-fragment-path -hlsl-entry
    -iapinotes-modules -idirafter -iframework -iframeworkwithsysroot -imacros -imultilib -include
    -include-pch -install_name -iprefix -iquote -isysroot -isystem -isystem-after -ivfsoverlay
    -iwithprefix -iwithprefixbefore -iwithsysroot -main-file-name -meabi -mllvm -mmlir
    -module-dependency-dir -mthread-model -resource-dir -rpath -serialize-diagnostics -specs
    -stdlib++-isystem -target -undefined -validator-version -vfsoverlay -working-directory -wrapper
    """.split()  # noqa: SIM905
)

# Options that hold their value, which is an output or a macro even if such a file exists.
NO_INPUTS = (
    *("-D", "-o=", "--o=", "--output=", "-fthin-link-bitcode=", "--lto-obj-path="),
    *("-plugin-opt=obj-path=", "--plugin-opt=obj-path="),
)
