/* The undefined bytes of each memory, on which definedness.c acts. */
#pragma once

#include "sync/checker/definedness.h"
#include "sync/checker/range_set.h"

struct definedness {
    struct checker *checker;
    struct nw_hash_table *gm_pages;  /* a struct range_set by page number; null until a byte is undefined */
    struct on_chip_memory *memories; /* by block, sub and space; then the stack of each core */
    size_t memory_count;
    struct range_set found; /* the undefined bytes of an operand, by offset in its packed bursts */
};

/* An operand in use. */
struct use {
    struct definedness *state;
    const struct thread *thread; /* null for the host */
    const char *name;
    nw_site site;
};

void assign_operand(const struct use *use, const struct operand *operand, bool is_undefined);
/* Sets `state->found`, and returns whether it has a byte. */
bool find_undefined_bytes(const struct use *use, const struct operand *operand);
/* The address of the byte at `offset` in the packed bursts of `operand`. */
uint64_t get_byte_address(const struct operand *operand, uint64_t offset);
/* Reports the first range of `state->found`. */
void report_undefined_read(const struct use *use, const struct operand *operand);
/* Reports any undefined byte of `operand`. */
void check_operand(const struct use *use, const struct operand *operand);
