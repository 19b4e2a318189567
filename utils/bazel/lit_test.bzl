"""A Bazel test rule that runs a lit suite with litkit."""

def _quote(word):
    return "'" + word.replace("'", "'\\''") + "'"

def _folder(file):
    return file.short_path.rpartition("/")[0] or "."

def _lit_test_impl(ctx):
    words = ["./" + ctx.file.litkit.short_path, "lit", "--verbose", "--skip-test-time-recording"]
    words += ["--path=" + _folder(tool) for tool in ctx.files.tools]
    words += ["-D{}={}".format(name, value) for name, value in ctx.attr.params.items()]
    words.append("./" + _folder(ctx.file.config))

    script = ctx.actions.declare_file(ctx.label.name + ".sh")
    command = " ".join([_quote(word) for word in words])
    ctx.actions.write(script, "#!/bin/sh\nexec {} \"$@\"\n".format(command), is_executable = True)

    files = [ctx.file.litkit, ctx.file.config] + ctx.files.srcs + ctx.files.tools + ctx.files.data
    runfiles = ctx.runfiles(files = files)
    for target in ctx.attr.tools + ctx.attr.data:
        runfiles = runfiles.merge(target[DefaultInfo].default_runfiles)
    return [DefaultInfo(executable = script, runfiles = runfiles)]

lit_test = rule(
    implementation = _lit_test_impl,
    test = True,
    doc = "Runs the tests in the folder of `config`. Give `shard_count` to spread them.",
    attrs = {
        "litkit": attr.label(doc = "The litkit binary.", mandatory = True, allow_single_file = True),
        "config": attr.label(doc = "The suite's config.", mandatory = True, allow_single_file = True),
        "srcs": attr.label_list(doc = "The tests, and local configs.", allow_files = True),
        "tools": attr.label_list(doc = "Programs to put on the tests' PATH.", allow_files = True),
        "data": attr.label_list(doc = "Other files that tests read.", allow_files = True),
        "params": attr.string_dict(doc = "Parameters for the config, as -D gives them."),
    },
)
