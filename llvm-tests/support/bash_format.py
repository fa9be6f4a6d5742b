"""A lit format that runs a test's RUN lines as one strict bash script, in an empty folder of its own.

lit's own format joins the lines with &&, which switches `set -e` off inside loops.
"""

import re
import shutil
import subprocess
from pathlib import Path

from lit import Test, TestRunner, formats


class BashTest(formats.FileBasedTest):
    def execute(self, test, lit_config):
        lines = TestRunner.parseIntegratedTestScript(test)
        if isinstance(lines, Test.Result):
            return lines
        parent, base = TestRunner.getTempPaths(test)
        folder = Path(base + ".dir")
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)

        substitutions = TestRunner.getDefaultSubstitutions(test, parent, str(folder / "t"))
        lines = TestRunner.applySubstitutions(lines, substitutions)
        script = "\n".join(re.sub(r"^%dbg\(.*?\)", "", line) for line in lines)
        run = subprocess.run(
            ["bash", "-euxo", "pipefail", "-c", script],
            cwd=folder,
            env=test.config.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            check=False,
        )
        return Test.Result(Test.FAIL if run.returncode else Test.PASS, f"In {folder}:\n{run.stdout}")
