#include "model/base/error.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/base/arith.h"

constexpr int MAX_NAME_LENGTH = 160;
constexpr int MIN_SUBSTRING_LENGTH = 3;

bool nw_fail(struct nw_error *error, const char *format, ...)
{
    if (nw_has_error(error))
        return false;
    va_list args;
    va_start(args, format);
    vsnprintf(error->text, sizeof(error->text), format, args);
    va_end(args);
    return false;
}

bool nw_fail_at(struct nw_error *error, struct nw_location location, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *cause = nw_vformat(format, args);
    va_end(args);
    if (location.line)
        nw_fail(error, "%s:%d: %s", location.file, location.line, cause);
    else
        nw_fail(error, "%s: %s", location.file, cause);
    free(cause);
    return false;
}

static bool is_same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Counts insertions, deletions, replacements and swaps of neighbours, ignoring case. */
static size_t compute_edit_distance(const char *a, const char *b)
{
    size_t a_length = strnlen(a, MAX_NAME_LENGTH), b_length = strnlen(b, MAX_NAME_LENGTH), rows[3][MAX_NAME_LENGTH + 1];
    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3], *previous = rows[(i + 2) % 3], *before_previous = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            row[j] = nw_min(previous[j - 1] + !is_same_letter(a[i - 1], b[j - 1]), 1 + nw_min(previous[j], row[j - 1]));
            if (i > 1 && j > 1 && is_same_letter(a[i - 1], b[j - 2]) && is_same_letter(a[i - 2], b[j - 1]))
                row[j] = nw_min(row[j], before_previous[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

/* True if at most one letter or a third of the letters differ, if one name abbreviates the other to at least half its
 * length, or if `input` is a substring of `candidate`. */
static bool is_similar_name(const char *input, const char *candidate, size_t distance)
{
    size_t input_length = strnlen(input, MAX_NAME_LENGTH), candidate_length = strnlen(candidate, MAX_NAME_LENGTH);
    size_t max_length = nw_max(input_length, candidate_length);
    bool is_abbreviation = distance == max_length - nw_min(input_length, candidate_length);
    return distance <= 1 || (is_abbreviation ? 2 : 3) * distance <= max_length ||
           (input_length >= MIN_SUBSTRING_LENGTH && strcasestr(candidate, input));
}

void nw_suggestion_add_candidate(struct nw_suggestion *suggestion, const char *candidate)
{
    size_t distance = compute_edit_distance(suggestion->input, candidate);
    if ((suggestion->hint[0] && distance >= suggestion->distance) ||
        !is_similar_name(suggestion->input, candidate, distance))
        return;
    suggestion->distance = distance;
    snprintf(suggestion->hint, sizeof(suggestion->hint), "; did you mean '%.*s'?", MAX_NAME_LENGTH, candidate);
}
