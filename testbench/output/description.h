/* The description of a chip or scenario: the leading comment of its file. */
#pragma once

/* Returns its lines without the dashes, each ending in a newline; empty if there is none. The caller frees it. */
char *description_read(const char *path);
