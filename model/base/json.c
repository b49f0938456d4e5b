#include "model/base/json.h"

#include <stdlib.h>

#include "model/base/alloc.h"

json_t *json_create_sanitized_string(const char *bytes)
{
    json_t *string = json_string(bytes);
    if (string)
        return string;
    char *ascii = nw_format("%s", bytes);
    for (char *c = ascii; *c; c++)
        if (*c & 0x80)
            *c = '?';
    string = json_string(ascii);
    free(ascii);
    return string;
}
