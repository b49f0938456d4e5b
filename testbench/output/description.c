#include "testbench/output/description.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *skip_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) ? text : text + strlen(prefix);
}

char *description_read(const char *path)
{
    char *text, *line = nullptr;
    size_t length, capacity = 0;
    FILE *output = open_memstream(&text, &length), *input = fopen(path, "r");
    while (input && getline(&line, &capacity, input) > 0) {
        strsep(&(char *){line}, "\r\n"); /* strips the line terminator */
        const char *start = skip_prefix(line, "\uFEFF"), *content = skip_prefix(start, "--");
        if (content == start && (*start || ftell(output)))
            break;
        while (*content == '-')
            content++;
        if (*content || ftell(output))
            fprintf(output, "%s\n", skip_prefix(content, " "));
    }
    if (input)
        fclose(input);
    fclose(output);
    free(line);
    return text;
}
