#include <stdlib.h>

#include "testbench/cli/cli.h"

enum exit_status print_error(enum exit_status status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *message = nw_vformat(format, args);
    va_end(args);
    fprintf(stderr, "npuwave: %s\n", message);
    free(message);
    return status;
}

void print_json(const json_t *value)
{
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    putchar('\n');
}
