#include "model/base/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Ignores errors: creating the file reports them. */
static void create_parent_directories(char *path)
{
    for (char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
}

static void release_output(struct nw_output *output)
{
    free(output->path);
    free(output->temporary_path);
    *output = (struct nw_output){};
}

static bool fail_with_errno(struct nw_output *output, struct nw_error *error)
{
    nw_fail(error, "cannot write %s: %s", output->path, strerror(errno));
    nw_output_discard(output);
    return false;
}

char *nw_output_format_temporary_path(const char *path)
{
    return nw_format("%s.%d.part", path, getpid());
}

bool nw_output_begin(struct nw_output *output, const char *path, struct nw_error *error)
{
    *output = (struct nw_output){};
    struct stat existing; /* rename would replace a special file, not write to it */
    if (lstat(path, &existing) == 0 && !S_ISREG(existing.st_mode))
        return nw_fail(error, "cannot write %s: it is a %s, not a regular file", path,
                       S_ISDIR(existing.st_mode) ? "directory" : "link, pipe or device");
    *output = (struct nw_output){nw_format("%s", path), nw_output_format_temporary_path(path)};
    create_parent_directories(output->path);
    int descriptor = creat(output->temporary_path, 0666);
    return (descriptor >= 0 && close(descriptor) == 0) || fail_with_errno(output, error);
}

bool nw_output_commit(struct nw_output *output, struct nw_error *error)
{
    if (output->temporary_path && rename(output->temporary_path, output->path) != 0)
        return fail_with_errno(output, error);
    release_output(output);
    return true;
}

void nw_output_discard(struct nw_output *output)
{
    if (output->temporary_path)
        unlink(output->temporary_path);
    release_output(output);
}
