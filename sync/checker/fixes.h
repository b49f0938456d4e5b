/* The fixes that findings suggest. Each looks at the calls that the programs have made, so that it asks for none of
 * them again. */
#pragma once

#include "sync/checker/state.h"

struct phrase {
    char text[320];
};

struct phrase NW_PRINTF(1) format_phrase(const char *format, ...);

static inline const struct thread *get_thread(const struct checker *checker, const struct access *access)
{
    return &checker->threads[access->thread];
}

static inline const char *get_pipe_name(const struct checker *checker, const struct access *access)
{
    return pipe_names[get_thread(checker, access)->pipe];
}

static inline int get_line_number(const struct checker *checker, nw_site site)
{
    return nw_site_get_location(checker->sim, site).line;
}

static inline bool is_same_program(const struct checker *checker, const struct access *a, const struct access *b)
{
    return a->run == b->run && get_thread(checker, a)->core == get_thread(checker, b)->core;
}

/* Call when the scalar pipe of `core` issues an instruction that has no operands. */
void record_issued_call(struct checker *checker, struct core *core, const struct instr *instr);

/* `first` precedes `second` in program order or, between programs, in source order. */
struct phrase format_race_fix(const struct checker *checker, const struct access *first, const struct access *second);
struct phrase format_ambiguity_fix(const struct checker *checker, struct ambiguity ambiguity);
/* For a store that may still be in its cache, and for a read of a line that may be stale. */
struct phrase format_flush_fix(const struct checker *checker, const struct access *store);
struct phrase format_invalidation_fix(const struct checker *checker, const struct access *read);
