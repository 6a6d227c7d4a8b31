"""Counts the lines that a uniform proof depends on, and holds the import contract that lists them.

A module *runs* if any function in it is called while the stored networks are checked.
"""

import subprocess
import sys
from fnmatch import fnmatchcase
from pathlib import Path

from importlinter import Contract, ContractCheck, fields, output

FIXTURES = Path(__file__).parents[1] / "tests" / "fixtures"
MEASURE = """
import sys
from pathlib import Path
import depthwidth

check, ran = depthwidth.check, set()
sys.setprofile(lambda frame, *_: frame.f_code.co_flags & 1 and ran.add(frame.f_code.co_filename))
for path in sys.argv[1:]:
    check(path)
sys.setprofile(None)
files = {one.__file__ for name, one in sys.modules.items() if name.startswith("depthwidth")}
for label, chosen in (("runs", files & ran), ("imports", files)):
    lines = sum(len(Path(file).read_text().splitlines()) for file in chosen)
    print(f"A uniform proof {label} {lines:,} lines in {len(chosen)} files.")
"""


class TrustedBase(Contract):
    """All that `entry` leads to must be in `trusted`, or in `unused`, where the search stops."""

    entry = fields.StringField()
    trusted = fields.ListField(subfield=fields.StringField())
    unused = fields.ListField(subfield=fields.StringField())

    def check(self, graph, verbose):
        def is_in(module, patterns):
            return any(fnmatchcase(module, f"depthwidth.{pattern}") for pattern in patterns)

        seen, pending, strays = set(), [self.entry], []
        while pending:
            importer = pending.pop()
            for module in sorted(graph.find_modules_directly_imported_by(importer) - seen):
                seen.add(module)
                if is_in(module, self.trusted):
                    pending.append(module)
                elif module.startswith("depthwidth.") and not is_in(module, self.unused):
                    strays.append(f"{importer} -> {module}")
        return ContractCheck(kept=not strays, metadata={"strays": strays})

    def render_broken_contract(self, check):
        for stray in check.metadata["strays"]:
            output.print_error(f"{stray} is not listed in pyproject.toml.")


if __name__ == "__main__":
    paths = sorted(FIXTURES.glob("language-v1/*.onnx"))
    subprocess.run([sys.executable, "-c", MEASURE, *paths], check=True)
