/* Lua files for a test to load, in a temporary directory that is removed when the test program exits. */
#pragma once

/* Writes the file, creating its parent directories, and returns its path. The directory's path is
 * longer than the limit at which Lua truncates a path in a message. */
const char *script_write_file(const char *name, const char *text);

/* Returns the path of `name` in the directory. It is valid until the program exits. */
const char *script_get_path(const char *name);

/* Asserts that `message` starts with the full path of file `name` and with `line`, and contains `cause`. */
#define EXPECT_SCRIPT_ERROR(message, name, line, cause) \
    expect_script_error(message, name, line, cause, __FILE__, __LINE__)
void expect_script_error(const char *message, const char *name, int line, const char *cause, const char *file,
                         unsigned test_line);
