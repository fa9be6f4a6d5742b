"""Rules that build CUDA through fatlink. They need no other rule set."""

load("@fatlink_tools//:paths.bzl", "CLANG", "FATLINK", "TOOLKIT")

CudaInfo = provider("What a target and its dependencies offer.", fields = ["headers", "objects"])

def _run_clang(ctx, mnemonic, arguments, inputs, output):
    ctx.actions.run(
        mnemonic = mnemonic,
        executable = FATLINK,
        # The sandbox lets an action write only its outputs, and Bazel caches those itself.
        arguments = ["cc", "--no-cache", "--cuda-path", TOOLKIT, CLANG, "-o", output.path] + arguments,
        inputs = inputs,
        tools = ctx.files._tools,
        outputs = [output],
        use_default_shell_env = True,
    )

def _compile(ctx):
    deps = [dep[CudaInfo] for dep in ctx.attr.deps]
    headers = depset(ctx.files.hdrs, transitive = [dep.headers for dep in deps])
    options = ["--cuda-path=" + TOOLKIT, "-fgpu-rdc", "-fPIC", "-iquote", ".", "-iquote", ctx.bin_dir.path]
    options += ["--offload-arch=" + arch for arch in ctx.attr.archs]
    objects = []
    for source in ctx.files.srcs:
        output = ctx.actions.declare_file("_objs/%s/%s.o" % (ctx.label.name, source.short_path.replace("../", "")))

        # Otherwise clang records where the sandbox and the workspace lie.
        anywhere = ["-cuid=" + output.short_path, "-ffile-compilation-dir=."]
        arguments = options + anywhere + ctx.attr.copts + ["-x", "cuda", "-c", source.path]
        _run_clang(ctx, "CudaCompile", arguments, depset([source], transitive = [headers]), output)
        objects.append(output)
    return CudaInfo(headers = headers, objects = depset(objects, transitive = [dep.objects for dep in deps]))

def _library_impl(ctx):
    info = _compile(ctx)
    return [info, DefaultInfo(files = info.objects)]

def _binary_impl(ctx):
    objects = _compile(ctx).objects
    program = ctx.actions.declare_file(ctx.label.name)
    libraries = ["-L%s/%s" % (TOOLKIT, folder) for folder in ["lib64", "lib"]] + ctx.attr.linkopts
    _run_clang(ctx, "CudaLink", [file.path for file in objects.to_list()] + libraries, objects, program)
    return [DefaultInfo(executable = program)]

_ATTRIBUTES = {
    "srcs": attr.label_list(allow_files = [".cu", ".cc", ".cpp"]),
    "hdrs": attr.label_list(allow_files = True),
    "deps": attr.label_list(providers = [CudaInfo]),
    "archs": attr.string_list(mandatory = True, allow_empty = False),
    "copts": attr.string_list(default = ["-O2"]),
    "_tools": attr.label(default = "@fatlink_tools//:tools"),
}

cuda_library = rule(_library_impl, attrs = _ATTRIBUTES, doc = "Objects with relocatable device code.")

cuda_binary = rule(
    _binary_impl,
    attrs = dict(_ATTRIBUTES, linkopts = attr.string_list(default = ["-lcudart_static"])),
    executable = True,
    doc = "A program, with the device link of all its objects.",
)
