"""Installs one package of conda-forge, without its dependencies, on a machine that has no conda.

conda_package.py NAME==VERSION PREFIX CACHE
"""

import asyncio
import os
import sys

import rattler


async def install(package: str, prefix: str, cache: str) -> None:
    gateway = rattler.Gateway(cache_dir=cache)
    platform = rattler.Platform.current()
    found = await gateway.query(["conda-forge"], [platform], [package], recursive=False)
    builds = [build for source in found for build in source]
    if not builds:
        sys.exit(f"setup: conda-forge has no {package} for {platform}")
    newest = max(builds, key=lambda build: build.build_number)
    await rattler.install([newest], prefix, cache_dir=cache, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(*sys.argv[1:]))
    os._exit(0)  # The library's threads can crash while the interpreter shuts down.
