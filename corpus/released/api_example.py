from pathlib import Path

import migrate

data = Path("kernels.bc").read_bytes()
try:
    result = migrate.upgrade(data, migrate.Options(target="llvm-22"))
except migrate.BcmigrateError as error:
    print(f"kernels.bc{error.member}: {error}")
else:
    for finding in result.findings:
        print(finding.rule, finding.symbol, finding.before, finding.after)
    Path("migrated.bc").write_bytes(result.data)
