"""compare.py OPTIONS-FILE COMPILER ARG...: for each line of options, the launcher must equal the compiler alone.

Compared are the exit status, diagnostics, side files, device machine code, and host code outside stubs and
registration. Under -fgpu-rdc, device code is compared after each side's own device link.
"""

import difflib
import re
import shutil
import subprocess
import sys
from pathlib import Path

INPUTS = Path(__file__).parent
GENERATED = re.compile(r"__device_stub__|__cuda_|__hip_|offloading|fatlink|asan\.module|^__llvm_gcov|_GLOBAL__sub_I")
REGISTRATION_SECTIONS = re.compile(
    r"offload|OFFLOAD|init_array|ctors|\.rodata|\.text\.startup|\.L|__cuda|__hip|stub|fill|FatBin"
)
KERNEL = re.compile(r"__device_stub__|fatlink_stubs|_Z4fill")
SAME_TEXT = ("*.d", "*nvptx*.s", "*amdgcn*.s", "*nvptx*.yaml", "*amdgcn*.yaml")


def output(*command, cwd):
    ran = subprocess.run(command, cwd=cwd, check=False, capture_output=True, text=True)
    assert ran.returncode == 0, f"{command}: {ran.stderr}"
    return ran.stdout


def diagnostics(text):
    """Each once, as the launcher shows them. The counts at the end depend on that."""
    lines = (line for line in text.splitlines() if re.search(r"(warning|error|remark|note|ptxas info *):", line))
    kept = (
        line for line in lines if not GENERATED.search(line) and not re.search("Compile time|failed (with|on)", line)
    )
    # Under -save-temps, clang itself gives a place in the bitcode.
    return sorted({re.sub(r"\.bc:\d+:\d+", "", line) for line in kept})


def side_files(folder):
    found = sorted(path.name for path in folder.iterdir() if not re.search(r"\.(out|hipfb|fatbin)$|-gnu.o$", path.name))
    for path in sorted(path for pattern in SAME_TEXT for path in folder.glob(pattern)):
        found += path.read_text().splitlines()
    for path in folder.glob("*.su"):
        found += [line for line in path.read_text().splitlines() if not GENERATED.search(line)]
    return found


def device_code(folder, file):
    headers = output("llvm-readelf", "-SW", file, cwd=folder)
    if not re.search(r"\.(nv|hip)_fatbin", headers):
        return []
    if ".nv_fatbin" in headers:
        text = output("cuobjdump", "-res-usage", "-xelf", "all", file, cwd=folder)
        code = [line for line in text.splitlines() if "REG:" in line]
        for cubin in folder.glob("*.cubin"):
            for section in sorted(set(re.findall(r" (\.text\.\S+)", output("llvm-readelf", "-SW", cubin, cwd=".")))):
                code += output("llvm-readelf", "-x", section, cubin, cwd=".").splitlines()
    else:
        output("llvm-objcopy", "--dump-section", ".hip_fatbin=bundle", file, "copy", cwd=folder)
        target = "--targets=hipv4-amdgcn-amd-amdhsa--gfx90a"
        output("clang-offload-bundler", "--type=o", "--unbundle", "--input=bundle", "--output=code", target, cwd=folder)
        code = output("llvm-objdump", "-d", "-s", "-j.text", "-j.rodata", "-j.note", "code", cwd=folder).splitlines()
    assert len(code) > 20, f"no device code in {file}"
    return code


def make_host_object(folder):
    """Writes host.o: the ELF object in a.o, which may be a bundle or bitcode."""
    shutil.copy(folder / "a.o", folder / "host.o")
    if (folder / "host.o").read_bytes().startswith(b"__CLANG_OFFLOAD_BUNDLE__"):
        target = "--targets=host-x86_64-pc-linux-gnu"
        output("clang-offload-bundler", "--type=o", "--unbundle", "--input=a.o", "--output=host.o", target, cwd=folder)
    if (folder / "host.o").read_bytes().startswith(b"BC"):
        output("llvm-modextract", "-n", "0", "host.o", "-o", "lto.bc", cwd=folder)
        output(
            "opt", "-passes=lowertypetests", "-lowertypetests-drop-type-tests=all", "lto.bc", "-o", "lto.bc", cwd=folder
        )
        output("llc", "-filetype=obj", "-relocation-model=pic", "lto.bc", "-o", "host.o", cwd=folder)


def host_code(folder):
    """Instructions and relocations by function, without the addresses that registration shifts."""
    functions, current = {}, []
    for line in output("llvm-objdump", "-dr", "--no-leading-addr", "--no-show-raw-insn", "host.o", cwd=folder).split(
        "\n"
    ):
        if label := re.fullmatch(r"<(.*)>:", line):
            current = functions.setdefault(label[1], [])
        elif line.strip() and not re.search(r"^Disassembly|\b(nop[wl]?|int3)\b|^\s*\.\.\.", line):
            # How a kernel's address is reached is a deliberate difference.
            if KERNEL.search(line):
                current[len(current) - ("R_X86" in line) :] = ["the address of a kernel"]
                continue
            line = re.sub(
                r"(?<=call)q\t0x.* <__cuda.*|(?<=call)q\t0x.*\+0x.*|0x[0-9a-f]+ <|^\s*[0-9a-f]{16}:|#.*", "", line
            )
            current.append(re.sub(r"(R_\w+\s+)\.[\w.$]+([-+]0x[0-9a-f]+)?", r"\1local", line))
    own = sorted(name for name in functions if not GENERATED.search(name))
    assert any("measure" in name for name in own), "no host code"
    return [f"{name}: {line}" for name in own for line in functions[name]]


def sections(folder):
    names = re.findall(r"^ *\[ *\d+\] (\S+)", output("llvm-readelf", "-SW", "host.o", cwd=folder), re.MULTILINE)
    return {name for name in names if not REGISTRATION_SECTIONS.search(name) and not name.startswith(".rela")}


def observe(launcher, compiler, options):
    # The same folder for both, as its path gets into objects.
    folder = Path("work").resolve()
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    shutil.copy(INPUTS / "sweep.cu", folder / "a.cu")
    is_rdc = "-fgpu-rdc" in compiler
    command = [*launcher, *compiler, *options, "-cuid=a", "-c", "a.cu", *(["-DSEPARATE"] if is_rdc else [])]
    ran = subprocess.run(command, cwd=folder, check=False, capture_output=True, text=True)
    seen = {"status": [str(ran.returncode)], "diagnostics": diagnostics(ran.stderr)}
    if ran.returncode != 0:
        return seen, set()
    seen["side files"] = side_files(folder)
    make_host_object(folder)
    seen["host code"] = host_code(folder)
    seen["device code"] = device_code(folder, link(folder, launcher, compiler, options) if is_rdc else "host.o")
    return seen, sections(folder)


def link(folder, launcher, compiler, options):
    """Links with a second unit, and returns the program; or if that fails, a file without a finished image."""
    output(*launcher, *compiler, *options, "-cuid=b", "-c", INPUTS / "sweep-other.cu", "-o", "b.o", cwd=folder)
    is_old_hip = "hip" in compiler and "--offload-new-driver" not in options
    kept = [
        word for word in compiler + options if re.match(r"--cuda-path|--offload-arch|-fgpu-rdc|-flto|-nogpul", word)
    ]
    driver = ["--hip-link", "-no-hip-rt"] if is_old_hip else ["--offload-link"]
    loose = ["-fuse-ld=lld", "-nostdlib", "-no-pie", "-Wl,--unresolved-symbols=ignore-all,--noinhibit-exec"]
    command = [*launcher, "clang++", *kept, *driver, *loose, "a.o", "b.o", "-o", "program"]
    return "host.o" if subprocess.run(command, cwd=folder, check=False, capture_output=True).returncode else "program"


def main():
    compiler, failures, compiled = sys.argv[2:], 0, 0
    for line in Path(sys.argv[1]).read_text().splitlines():
        if line.startswith("#"):
            continue
        options = line.split()
        if options[0] == "host:":
            options = [word for option in options[1:] for word in ("-Xarch_host", option)]
        expected, wanted_sections = observe([], compiler, options)
        actual, found_sections = observe(["fatlink", "cc"], compiler, options)
        expected["missing sections"], actual["missing sections"] = [], sorted(wanted_sections - found_sections)
        if expected.get("device code") == []:
            print(f"{line}: clang's own link fails, or loses the device code")
            expected["device code"] = actual["device code"] or ["some code"]
        else:
            compiled += "host code" in expected
        for what in expected:
            if difference := list(difflib.unified_diff(expected[what], actual.get(what, []), n=1, lineterm="")):
                print(f"{line}: the {what} differs", *difference[2:14], sep="\n    ", flush=True)
                failures += 1
    print(f"{compiled} sets of options compiled, with {failures} differences")
    sys.exit(failures > 0)


main()
