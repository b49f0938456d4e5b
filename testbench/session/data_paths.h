/* Locates the built-in chips, scenarios and scripts. They have the same layout in the source tree and in an
 * installation. */
#pragma once

#include "model/base/error.h"

enum data_kind { DATA_CHIP, DATA_SCENARIO };

typedef NW_VEC(char *) data_name_list;

/* The absolute path of a data file such as "scripts/report.py", or of the directory of `kind`. The caller frees it. */
char *data_get_path(const char *name);
char *data_get_directory(enum data_kind kind);
/* The same for a program that npuwave runs, which is built or installed beside it. */
char *data_get_tool_path(const char *name);
/* Makes `path` relative to the data root if it is under `directory`, the result of data_get_directory, so that
 * results do not depend on the installation prefix. Returns any other path unchanged. */
const char *data_shorten_path(enum data_kind kind, const char *directory, const char *path);
/* Applies data_shorten_path to each "file:line" of a built-in chip or scenario in `error`. */
void data_shorten_error_paths(struct nw_error *error);

/* The names of the built-in files of `kind`, sorted. Free them with data_free_names. */
data_name_list data_list_names(enum data_kind kind);
void data_free_names(data_name_list *names);

/* True if `name` contains '/' or ends in .lua. Any other name refers to a built-in file. */
bool data_is_file_path(const char *name);
/* Returns the path for `name`, which the caller frees, or null if the file does not exist. */
char *data_find_file(enum data_kind kind, const char *name, struct nw_error *error);
