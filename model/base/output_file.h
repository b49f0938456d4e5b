/* An output file that is renamed to its path only when complete, so that a failed run keeps earlier results. */
#pragma once

#include "model/base/error.h"

struct nw_output {
    char *path;
    char *temporary_path; /* the file to write, in the directory of `path` */
};

/* Returns this process's temporary path for `path`. The caller frees it. */
char *nw_output_format_temporary_path(const char *path);
/* Creates missing parent directories and an empty temporary file. */
[[nodiscard]] bool nw_output_begin(struct nw_output *output, const char *path, struct nw_error *error);
/* Rename or delete the temporary file. Both release `output`, and do nothing if it is zeroed. */
bool nw_output_commit(struct nw_output *output, struct nw_error *error);
void nw_output_discard(struct nw_output *output);
