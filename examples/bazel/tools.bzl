"""Finds fatlink, clang and the CUDA toolkit on this machine."""

def _tools_impl(repository_ctx):
    toolkit = repository_ctx.os.environ.get("CUDA_PATH", "/usr/local/cuda")
    tools = {name: repository_ctx.which(name) for name in ["fatlink", "clang++"]}
    tools.update({name: repository_ctx.path(toolkit + "/bin/" + name) for name in ["ptxas", "nvlink", "fatbinary"]})
    for name, path in tools.items():
        if not path or not path.exists:
            fail("cannot find %s; set PATH and CUDA_PATH" % name)
        repository_ctx.symlink(path, name)

    # As inputs, the tools are part of each action's key. clang runs by its own path, where it finds its headers.
    repository_ctx.file("BUILD", 'filegroup(name = "tools", srcs = %r, visibility = ["//visibility:public"])' % tools.keys())
    repository_ctx.file("paths.bzl", "FATLINK = %r\nCLANG = %r\nTOOLKIT = %r\n" % (str(tools["fatlink"]), str(tools["clang++"]), toolkit))

fatlink_tools = repository_rule(_tools_impl, environ = ["CUDA_PATH", "PATH"], local = True)
