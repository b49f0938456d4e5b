#include "testbench/frontends/ascendc/call_names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/base/alloc.h"

constexpr int MAX_CAPTURE_COUNT = 2;
static constexpr char CAPTURED_CHARACTERS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

/* The first match applies. Each `*` of a pattern captures a pipe or a number, which `$1` and `$2` insert. */
static const struct {
    const char *pattern, *replacement;
} translations[] = {
    {"set_flag(*, *, id)", "SetFlag<HardEvent::$1_$2>(id)"},
    {"wait_flag(*, *, id)", "WaitFlag<HardEvent::$1_$2>(id)"},
    {"pipe_barrier(*)", "PipeBarrier<PIPE_$1>()"},
    {"set_cross_core(*, *, id)", "CrossCoreSetFlag<$2, PIPE_$1>(id)"},
    {"wait_flag_dev(*, id)", "CrossCoreWaitFlag(id)"},
    {"give the later one after = {the earlier}", "launch both on one stream, or order them by aclrtStreamWaitEvent"},
    {"smem_bar", "LocalMemBar"},
    {"syncthreads", "asc_syncthreads"},
    {"membar(\"core\")", "asc_threadfence()"},
    {"dcci_simt() after the fork", "asc_threadfence() after the threads' store"},
    {"dcci_simt() before the fork", "asc_dcci_entire before the threads' load"},
    {"dcci_entire()", "asc_dcci_entire"},
    {"dcci", "DataCacheCleanAndInvalid"},
    {"dci_nddma", "NdDmaDci"},
};

struct capture {
    const char *start;
    size_t length;
};

/* Whether a name ends before `text`. A file's extension continues its name. */
static bool is_name_end(const char *text)
{
    text += *text == '.';
    return !*text || strchr(" ,;:(", *text);
}

/* Returns the end of the match of `pattern` at the start of `text`, or null. */
static const char *match_pattern(const char *text, const char *pattern, struct capture *captures)
{
    for (; *pattern; pattern++) {
        if (*pattern == '*') {
            *captures = (struct capture){text, strspn(text, CAPTURED_CHARACTERS)};
            text += captures++->length;
        } else if (*text++ != *pattern) {
            return nullptr;
        }
    }
    return is_name_end(text) ? text : nullptr;
}

/* Writes the translation of the call at the start of `text`, if any. Returns the text after it. */
static const char *translate_call(const char *text, FILE *output)
{
    for (size_t i = 0; i < NW_LENGTH(translations); i++) {
        struct capture captures[MAX_CAPTURE_COUNT] = {};
        const char *end = match_pattern(text, translations[i].pattern, captures);
        if (!end)
            continue;
        for (const char *next = translations[i].replacement; *next; next++) {
            struct capture part = *next == '$' ? captures[*++next == '2'] : (struct capture){next, 1};
            fprintf(output, "%.*s", (int)part.length, part.start);
        }
        return end;
    }
    return text;
}

void translate_call_names(struct nw_sim *sim)
{
    NW_EACH (finding, &sim->findings) {
        char *message = nullptr;
        size_t bytes = 0;
        /* The message of a check is the program's own text. */
        FILE *output = finding->kind != NW_CHECK && finding->message ? open_memstream(&message, &bytes) : nullptr;
        if (!output)
            continue;
        for (const char *text = finding->message; *text;) {
            text = translate_call(text, output);
            size_t length = strcspn(text, " ");
            length += strspn(text + length, " ");
            fwrite(text, 1, length, output);
            text += length;
        }
        fclose(output);
        free(finding->message);
        finding->message = message;
    }
}
