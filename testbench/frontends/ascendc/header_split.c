#include "testbench/frontends/ascendc/header_split.h"

#include <ctype.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct header_split {
    FILE *input, *headers, *user_code;
    json_t *macros; /* by name, the user's #define line; null if the definition is conditional or has changed */
    int conditional_depth;
    bool is_finished; /* a header stayed in the user's code, so all later ones do */
};

/* The text after `#name`, or null if `line` is not that directive. */
static const char *match_directive(const char *line, const char *name)
{
    line += strspn(line, " \t");
    if (*line != '#') // NOLINT(clang-analyzer-security.ArrayBound): strspn stops at the terminator
        return nullptr;
    line += 1 + strspn(line + 1, " \t");
    return strncmp(line, name, strlen(name)) ? nullptr : line + strlen(name) + strspn(line + strlen(name), " \t");
}

static size_t get_identifier_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return length;
}

/* The flags of a line marker: 1 enters a file, 2 returns to one, 3 is a system header. Empty for any other line. */
static const char *get_marker_flags(const char *line)
{
    bool is_marker = !strncmp(line, "# ", 2) && strspn(line + 2, "0123456789") > 0;
    const char *quote = is_marker ? strrchr(line, '"') : nullptr;
    return quote ? quote + 1 : "";
}

static void record_flag_macros(struct header_split *split, const argument_list *flags)
{
    NW_EACH (flag, flags)
        if (!strncmp(*flag, "-D", 2)) {
            const char *name = *flag + 2, *value = strchr(name, '=');
            json_object_setn_new_nocheck(
                split->macros, name, get_identifier_length(name),
                json_sprintf("#define %.*s %s\n", (int)strcspn(name, "="), name, value ? value + 1 : "1"));
        }
}

static void record_directive(struct header_split *split, const char *line)
{
    split->conditional_depth += !!match_directive(line, "if") - !!match_directive(line, "endif");
    const char *defined_name = match_directive(line, "define");
    const char *name = defined_name ? defined_name : match_directive(line, "undef");
    if (!name)
        return;
    size_t length = get_identifier_length(name);
    bool is_movable = defined_name && !split->conditional_depth && !strpbrk(line, "\\*") &&
                      !json_object_getn(split->macros, name, length);
    json_object_setn_new_nocheck(split->macros, name, length, is_movable ? json_string_nocheck(line) : json_null());
}

/* clang has evaluated every #if already, but no #ifdef. */
static void define_tested_macro(struct header_split *split, const char *line)
{
    const char *name = match_directive(line, "ifdef");
    name = name ? name : match_directive(line, "ifndef");
    json_t *definition = name ? json_object_getn(split->macros, name, get_identifier_length(name)) : nullptr;
    if (json_is_string(definition))
        fputs(json_string_value(definition), split->headers);
    split->is_finished |= json_is_null(definition);
}

/* Moves the header that the marker `entry` enters, with all that it includes. */
static void move_header(struct header_split *split, const char *entry)
{
    char *line = nullptr, *text = nullptr;
    size_t capacity = 0, bytes = 0;
    FILE *header = open_memstream(&text, &bytes);
    bool is_wrapped = false; /* clang opens a conditional before the header, and closes it on the header's last line */
    fputs(entry, header);
    for (int depth = 1; getline(&line, &capacity, split->input) > 0; fputs(line, header)) {
        const char *flags = get_marker_flags(line);
        depth += !strncmp(flags, " 1", 2) - !strncmp(flags, " 2", 2);
        if (!depth)
            break;
        define_tested_macro(split, line);
        is_wrapped = match_directive(line, "endif") && strstr(line, " expanded by -frewrite-includes");
    }
    fclose(header);
    if (is_wrapped && !split->is_finished) {
        fputs("#if 1\n", split->headers);
        fputs("#endif\n", split->user_code);
        split->conditional_depth--;
    }
    fwrite(text, 1, bytes, split->is_finished ? split->user_code : split->headers);
    if (split->is_finished) {
        fputs(line, split->user_code);
    } else {
        fputs("# 1 \"<precompiled>\" 2\n", split->headers);
        fprintf(split->user_code, "%.*s\n", (int)(get_marker_flags(line) - line), line);
    }
    free(text);
    free(line);
}

char *split_system_headers(const char *expanded_path, const argument_list *flags, const char *user_path, size_t *bytes)
{
    char *text = nullptr, *line = nullptr;
    struct header_split split = {fopen(expanded_path, "re"), open_memstream(&text, bytes), fopen(user_path, "we"),
                                 .macros = json_object()};
    record_flag_macros(&split, flags);
    for (size_t capacity = 0; split.input && split.user_code && getline(&line, &capacity, split.input) > 0;) {
        if (!split.is_finished && !strncmp(get_marker_flags(line), " 1 3", 4)) {
            move_header(&split, line);
        } else {
            record_directive(&split, line);
            fputs(line, split.user_code);
        }
    }
    bool is_read = split.input && !fclose(split.input), is_written = split.user_code && !fclose(split.user_code);
    fclose(split.headers);
    json_decref(split.macros);
    free(line);
    if (is_read && is_written)
        return text;
    free(text);
    return nullptr;
}
