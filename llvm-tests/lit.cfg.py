"""The lit configuration. docs/testing.md lists the substitutions; scripts/test runs the suite."""

# ruff: noqa: F821 (lit defines config and lit_config)
import os
import shlex
import subprocess
import sys
from pathlib import Path

tests = Path(__file__).resolve().parent
root = tests.parent
support = tests / "support"
sys.path.insert(0, str(support))
from bash_format import BashTest  # noqa: E402

if "FATLINK_TOOLS" not in os.environ:
    lit_config.fatal("run scripts/test, or source scripts/environment.sh first")
tools = Path(os.environ["FATLINK_TOOLS"])
cuda13 = tools / "cuda13/nvidia/cu13"
if not (cuda13 / "bin/ptxas").exists():
    lit_config.fatal(f"there is no CUDA toolkit in {tools}; run scripts/set-up")

# The model runtime and links to the commands under test go here, and the folder goes on PATH.
built = root / "target/model"
subprocess.run(["make", "-s", "-j2", "-C", tests / "model", f"OUT={built}"], check=True)
fatlink = Path(os.environ.get("FATLINK", root / "target/debug/fatlink")).resolve()
for name, command in {"fatlink": fatlink, "cuf-to-ir": fatlink.with_name("cuf-to-ir")}.items():
    (built / name).unlink(missing_ok=True)
    (built / name).symlink_to(command)

config.name = "fatlink"
config.test_format = BashTest()
config.suffixes = [".cu", ".hip", ".cuf", ".ll", ".test"]
config.excludes = ["Inputs", "model", "support"]
config.test_source_root = str(tests)
config.test_exec_root = str(root / "target/lit")

config.environment["PATH"] = os.pathsep.join([str(built), str(support), os.environ["PATH"]])
config.environment["LC_ALL"] = "C"
# An installation from git asks the registry.
network = ["CARGO_HTTP_CAINFO", "CARGO_HTTP_PROXY", "HTTPS_PROXY", "https_proxy"]
for name in ["HOME", "CARGO_HOME", "RUSTUP_HOME", "FATLINK_TOOLS", *network]:
    if name in os.environ:
        config.environment[name] = os.environ[name]


def quoted(path):
    return shlex.quote(str(path))


def library(folder, name):
    return f"-L{quoted(folder)} -l:{name} -Wl,-rpath,{quoted(folder)}"


substitutions = {
    "%root": quoted(root),
    "%fatlink": quoted(fatlink),
    "%cuda13": quoted(cuda13),
    "%cuda12": quoted(tools / "cuda12"),
    "%rocm": quoted(tools / "rocm"),
    "%tools": quoted(tools),
    "%mini": f"-nogpuinc -include {quoted(support / 'gpu.h')}",
    "%toolkit": "--cuda-path=%cuda13 -Wno-unknown-cuda-version",
    "%cuda-full": "clang++ -x cuda %toolkit --offload-arch=sm_80",
    "%cuda": "%cuda-full %mini",
    "%hip": "clang++ -x hip %mini -nogpulib --offload-arch=gfx90a",
    "%managed": "-include %root/include/fatlink/managed.h",
    "%host": "--offload-host-only -emit-llvm -c",
    "%device": "--offload-device-only --no-gpu-bundle-output -emit-llvm -c",
    "%model": library(built, "libmodel.so"),
    "%cudart": library(cuda13 / "lib", "libcudart.so.13"),
}
# Reversed, so that each is expanded before those that it uses, and never by lit's own %t or %s.
config.substitutions += [(name + r"(?![\w-])", text) for name, text in reversed(substitutions.items())]
