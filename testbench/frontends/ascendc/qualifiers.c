#include "testbench/frontends/ascendc/qualifiers.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/base/alloc.h"

static bool is_identifier_character(char character)
{
    // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): the table of isalnum has every unsigned char
    return isalnum((unsigned char)character) || character == '_';
}

/* The first identifier `word` that starts from `from` and before `end`, or null. `line` contains both. */
static const char *find_identifier(const char *line, const char *from, const char *end, const char *word)
{
    for (const char *match = strstr(from, word); match && match < end; match = strstr(match + 1, word))
        if ((match == line || !is_identifier_character(match[-1])) && !is_identifier_character(match[strlen(word)]))
            return match;
    return nullptr;
}

static const char *find_declaration_start(const char *line, const char *position)
{
    while (position > line && !strchr(";{}/", position[-1]))
        position--;
    return position;
}

static bool is_redundant(const char *line, const char *qualifier)
{
    const char *start = find_declaration_start(line, qualifier), *end = qualifier + strcspn(qualifier, ";{=/");
    return find_identifier(line, start, end, "__global__") ||
           (find_identifier(line, start, end, "constexpr") && !find_identifier(line, start, end, "__host__"));
}

/* Whether the `__ubuf__` at `qualifier` declares a variable in UB with static storage, and no pointer or function. */
static bool declares_global_array(const char *line, const char *qualifier)
{
    const char *start = find_declaration_start(line, qualifier), *end = qualifier + strcspn(qualifier, "[;*&(,)=");
    return (*end == '[' || *end == ';') &&
           ((qualifier == line && *end == '[') || find_identifier(line, start, qualifier, "extern") ||
            find_identifier(line, start, qualifier, "static"));
}

/* Each replacement has the length of its qualifier. npuwave/prelude.h defines the second. */
static const struct {
    const char *qualifier, *replacement;
    bool (*applies)(const char *line, const char *qualifier);
} rewrites[] = {{"__aicore__", "          ", is_redundant}, {"__ubuf__", "NW_UBUF_", declares_global_array}};

static void rewrite_line(char *line, size_t length)
{
    for (size_t i = 0; i < NW_LENGTH(rewrites); i++)
        for (const char *match = line; (match = find_identifier(line, match, line + length, rewrites[i].qualifier));
             match++)
            if (rewrites[i].applies(line, match))
                memcpy(line + (match - line), rewrites[i].replacement, strlen(rewrites[i].qualifier));
}

/* `text` has a terminator after its `bytes`. clang gives every line the ending of the main file's first. */
static void rewrite_text(char *text, size_t bytes)
{
    for (char *line = text, *end; line < text + bytes; line = end + 1) {
        end = line + strcspn(line, "\r\n");
        char ending = *end; // NOLINT(clang-analyzer-security.ArrayBound): strcspn stops at the terminator
        *end = '\0';
        rewrite_line(line, (size_t)(end - line));
        *end = ending;
        if (ending == '\r' && end[1] != '\n')
            *end = '\n';
    }
}

bool remove_redundant_qualifiers(const char *path, struct nw_error *error)
{
    FILE *file = fopen(path, "r+e");
    long size = file && !fseek(file, 0, SEEK_END) ? ftell(file) : -1;
    size_t bytes = size < 0 ? 0 : (size_t)size;
    char *text = nw_alloc(bytes + 1, 1);
    bool is_read = size >= 0 && !fseek(file, 0, SEEK_SET) && fread(text, 1, bytes, file) == bytes;
    if (is_read)
        rewrite_text(text, bytes);
    bool is_written = is_read && !fseek(file, 0, SEEK_SET) && fwrite(text, 1, bytes, file) == bytes;
    free(text);
    return (file && !fclose(file) && is_written) || nw_fail(error, "cannot rewrite %s: %s", path, strerror(errno));
}
