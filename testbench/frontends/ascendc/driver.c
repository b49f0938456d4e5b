#include "testbench/frontends/ascendc/driver.h"

#include <stdlib.h>
#include <string.h>

/* For npuwave-lower. */
static const char *const export_flags[] = {"-Xclang", "-default-function-attr", "-Xclang", "nw-exports", nullptr};

/* What follows `prefix` in `argument`, or null. */
static const char *strip_prefix(const char *argument, const char *prefix)
{
    return strncmp(argument, prefix, strlen(prefix)) == 0 ? argument + strlen(prefix) : nullptr;
}

static bool parse_flag(struct compilation *compilation, const char *flag, const char **dependency_file,
                       struct nw_error *error)
{
    const char *value;
    if ((value = strip_prefix(flag, "--npu-arch="))) {
        compilation->architecture = !strcmp(value, "dav-2201") ? 2201 : !strcmp(value, "dav-3510") ? 3510 : 0;
        return compilation->architecture || nw_fail(error, "%s is not modelled; use dav-2201 or dav-3510", flag);
    }
    if (!strcmp(flag, "-dc"))
        return true;
    if (!strcmp(flag, "--enable-simt"))
        nw_push(&compilation->flags, "-DNW_ASC_ENABLE_SIMT");
    else if ((value = strip_prefix(flag, "--dependency-file=")))
        *dependency_file = value;
    else if (!strcmp(flag, "--cce-auto-sync=off"))
        nw_push(&compilation->flags, "-DNW_ASC_SKIPS_AUTO_SYNC");
    else if (!strip_prefix(flag, "--cce-") && !strip_prefix(flag, "-O") && !strip_prefix(flag, "-g") &&
             strcmp(flag, "--sanitizer") != 0)
        nw_push(&compilation->flags, flag); /* the others tune the vendor's code generator */
    return true;
}

static bool has_argument(int argc, char **argv, const char *argument)
{
    while (argc && strcmp(argv[argc - 1], argument) != 0)
        argc--;
    return argc;
}

bool run_compile_command(int argc, char **argv, struct nw_error *error)
{
    if (argc < 2)
        return nw_fail(error, "--ascendc-compile needs SOURCE and OBJECT");
    struct compilation compilation = {.source = argv[0], .architecture = 3510};
    const char *dependency_file = nullptr;
    for (int i = 2; i < argc && parse_flag(&compilation, argv[i], &dependency_file, error); i++)
        ;
    /* SIMT functions can always be called from another file. */
    if (has_argument(argc, argv, "-dc") && !has_argument(argc, argv, "--enable-simt"))
        for (const char *const *flag = export_flags; *flag; flag++)
            nw_push(&compilation.flags, *flag);
    bool is_compiled = !nw_has_error(error) && compile_ascendc(&compilation, argv[1], false, dependency_file, error);
    free((void *)compilation.flags.at);
    return is_compiled;
}

bool run_link_command(int argc, char **argv, struct nw_error *error)
{
    if (argc < 2)
        return nw_fail(error, "--ascendc-link needs OUTPUT and an object");
    return link_ascendc(argv[0], (const char *const *)argv + 1, error);
}
