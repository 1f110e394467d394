"""Compile the kernels into the wheel, for each instruction set of its platform.

COMOMENT_WHEEL_PLATFORM, such as win_amd64 or macosx_11_0_arm64, builds another platform's wheel on this one.
"""

import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging.tags import platform_tags


class CompileKernels(BuildHookInterface):
    def initialize(self, version, build_data):
        if version == "editable":  # a checkout compiles each kernel on its first use after a change
            build_data["dependencies"] += [*self.metadata.core.optional_dependencies["compile"]]
            return
        sys.path.insert(0, str(Path(self.root, "src")))
        from comoment._numerics.native.building import compile_images, kernel_modules
        from comoment._numerics.native.targets import targets_of

        platform = os.environ.get("COMOMENT_WHEEL_PLATFORM") or next(platform_tags())
        self._images = tempfile.TemporaryDirectory()
        folder, modules = Path(self._images.name), kernel_modules()
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda target: compile_images(modules, target, folder), targets_of(platform)))
        build_data["force_include"][str(folder)] = "comoment/_numerics/native/images"
        build_data["pure_python"], build_data["tag"] = False, f"py3-none-{platform}"
