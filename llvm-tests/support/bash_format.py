"""A lit format that runs a test's RUN lines as one strict bash script, with an empty folder and cache of its own.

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
        folder, cache = Path(base + ".dir"), Path(base + ".cache")
        for old in [folder, cache]:
            shutil.rmtree(old, ignore_errors=True)
        folder.mkdir(parents=True)

        substitutions = TestRunner.getDefaultSubstitutions(test, parent, str(folder / "t"))
        lines = TestRunner.applySubstitutions(lines, substitutions)
        script = "\n".join(re.sub(r"^%dbg\(.*?\)", "", line) for line in lines)
        # A file, since a pipe would stay open for as long as any stray child lives.
        log = Path(base + ".log")
        with log.open("wb") as output:
            status = subprocess.call(
                ["timeout", "--foreground", "30m", "bash", "-euxo", "pipefail", "-c", script],
                cwd=folder,
                env={**test.config.environment, "FATLINK_CACHE_DIR": str(cache)},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        if not status:
            shutil.rmtree(cache, ignore_errors=True)
        return Test.Result(Test.FAIL if status else Test.PASS, f"In {folder}:\n{log.read_text(errors='replace')}")
