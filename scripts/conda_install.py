"""conda_install.py FOLDER SPEC...: installs conda-forge packages, on a machine that has no conda."""

import asyncio
import sys
import tempfile
from pathlib import Path

from rattler import Gateway, VirtualPackage, install, solve


async def install_into(folder: Path, specs: list[str]) -> None:
    with tempfile.TemporaryDirectory(dir=folder.parent) as downloads:
        gateway = Gateway(cache_dir=Path(downloads))
        records = await solve(["conda-forge"], specs, gateway=gateway, virtual_packages=VirtualPackage.detect())
        await install(records, folder, cache_dir=Path(downloads), show_progress=False)


if __name__ == "__main__":
    asyncio.run(install_into(Path(sys.argv[1]), sys.argv[2:]))
