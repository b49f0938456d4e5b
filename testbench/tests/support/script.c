#include "testbench/tests/support/script.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/base/output_file.h"
#include "testbench/tests/support/test.h"

static char *temporary_directory;
static struct nw_arena paths;

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

static void remove_temporary_directory(void)
{
    nftw(temporary_directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(temporary_directory);
    nw_arena_release(&paths);
}

const char *script_get_path(const char *name)
{
    if (!temporary_directory) {
        temporary_directory = nw_format("%s/npuwave-test-with-a-name-longer-than-lua-shows-of-a-path-XXXXXX", P_tmpdir);
        CU_ASSERT_PTR_NOT_NULL_FATAL(mkdtemp(temporary_directory));
        atexit(remove_temporary_directory);
    }
    char *path = nw_format("%s/%s", temporary_directory, name);
    const char *arena_path = nw_arena_copy_string(&paths, path);
    free(path);
    return arena_path;
}

const char *script_write_file(const char *name, const char *text)
{
    const char *path = script_get_path(name);
    struct nw_output output = {};
    struct nw_error error = {};
    CU_ASSERT_FATAL(nw_output_begin(&output, path, &error));
    FILE *file = fopen(output.temporary_path, "w");
    CU_ASSERT_PTR_NOT_NULL_FATAL(file);
    if (file) { /* static analysis cannot see that a fatal assertion does not return */
        fputs(text, file);
        fclose(file);
    }
    CU_ASSERT_FATAL(nw_output_commit(&output, &error));
    return path;
}

void expect_script_error(const char *message, const char *name, int line, const char *cause, const char *file,
                         unsigned test_line)
{
    struct nw_error location = {};
    nw_fail_at(&location, (struct nw_location){script_get_path(name), line}, "%s", "");
    expect_contains(message, location.text, file, test_line);
    expect_equal(strstr(message, location.text) == message, true, "whether the message starts with the location", file,
                 test_line);
    expect_contains(message, cause, file, test_line);
}
