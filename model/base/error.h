/* Error messages for invalid input. */
#pragma once

#include "model/base/alloc.h"

/* A location in a user's file. If `line` is 0, `file` is a label, such as an option's name. */
struct nw_location {
    const char *file;
    int line;
};

#define NW_HERE ((struct nw_location){__FILE__, __LINE__})

/* `text` is empty until the first failure. Initialise it with {}. */
struct nw_error {
    char text[1024];
};

static inline bool nw_has_error(const struct nw_error *error)
{
    return error->text[0] != '\0';
}

/* Both store the message unless `error` already has one, and return false. */
bool nw_fail(struct nw_error *error, const char *format, ...) NW_PRINTF(2);
bool nw_fail_at(struct nw_error *error, struct nw_location location, const char *format, ...) NW_PRINTF(3);

/* Suggests a correction for a mistyped name. Initialise it with {.input = name}, and add each valid name. */
struct nw_suggestion {
    const char *input;
    size_t distance;
    char hint[192]; /* "; did you mean 'NAME'?" for the closest candidate; empty if none is similar */
};

void nw_suggestion_add_candidate(struct nw_suggestion *suggestion, const char *candidate);
