/* Unit flags synchronize a matrix pipe with the DMA pipe that drains its results. Both access their common
 * memory in the order that the flags allow, and each accesses an address only after the other has passed it.
 *
 * The decoder finds that order: it sets and clears the flags in advance, and gives an instruction its ticket once the
 * flags that it waits for will have their value. One that never gets a ticket is a deadlock. */
#pragma once

#include "model/base/queue.h"
#include "model/core/unit_marks.h"
#include "model/protocol/checker_events.h"

constexpr uint32_t UNIT_FLAG_SLOT_COUNT = 16;

/* The decoder's record of the address ranges of flagged instructions on each side. */
struct unit_flag_tracker {
    struct unit_flag_range_table {
        struct unit_flag_range {
            uint32_t start, end, ticket;
            uint32_t origin,
                pitch; /* of the last instruction; the latter is between column blocks, or 0 if row-major */
            nw_site site;
        } ranges[UNIT_FLAG_SLOT_COUNT];
        uint32_t last_ticket;
        struct {
            NW_QUEUE_OF(struct function_step);
        } blocked; /* those without a ticket */
    } mmads, copies;
    struct unit_flag_range unread_range; /* of the last mmad, until a copy is decoded */
    struct unit_marks marks;             /* they outlive a program */
};

void unit_flag_clear_tracker(struct unit_flag_tracker *tracker);
/* Assigns a sequence to `instr`, which has `unit_flag`, now or when a later instruction unblocks it. Returns false for
 * a copy whose source no mmad has marked or will mark. */
[[nodiscard]] bool unit_flag_assign_sequence(const struct nw_module *scalar, struct unit_flag_tracker *tracker,
                                             struct instr *instr);
/* Clears every flag, which unblocks the mmads that wait for one. */
void unit_flag_clear_marks(const struct nw_module *scalar, struct unit_flag_tracker *tracker);
/* Warns of the flags that the ending program leaves set. */
void unit_flag_report_leftovers(const struct nw_module *scalar, const struct unit_flag_tracker *tracker);
/* The `stuck` callback of a pipe that has unit flags. */
void unit_flag_report_stuck(struct nw_module *module);

/* A side's progress: it has completed all earlier tickets, and `ticket` below `address`, which in a
 * fractal layout is a row. */
static inline uint64_t unit_flag_encode_progress(uint32_t ticket, uint32_t address)
{
    return (uint64_t)ticket << 32 | address;
}

constexpr uint32_t UNIT_FLAG_END_ADDRESS = UINT32_MAX; /* the progress of a completed ticket */

struct unit_msg {
    uint64_t progress;
    struct vector_clock *vector_clock; /* of an mmad that has just started */
    unsigned slot;                     /* of the same mmad */
};
NW_PROTOCOL(unit, struct unit_msg);

/* One side of the protocol, embedded in its pipe. */
struct unit_flag_port {
    struct unit_in in;
    struct unit_out out;
    uint64_t peer_progress, local_progress, sent_progress; /* progress */
    uint32_t last_started_ticket;                          /* 0 until it starts a flagged instruction */
    struct vector_clock *vector_clocks[UNIT_FLAG_SLOT_COUNT];
};

[[nodiscard]] bool unit_flag_check_ports(const struct unit_flag_port *port, struct nw_error *error);
void unit_flag_receive_progress(const struct nw_module *module, const struct nw_probe *ordered,
                                struct unit_flag_port *port, nw_cycle now);
/* Sends `local_progress`, if it has changed and the link has a credit. */
void unit_flag_send_progress(const struct nw_module *module, struct unit_flag_port *port, nw_cycle now);

/* An instruction starts only after the one that it depends on has started. */
bool unit_flag_can_start(struct unit_flag_port *port, const struct instr *instr, nw_cycle now);
/* For the checker: a copy happens after everything that preceded its mmad. Call the release after an
 * mmad starts, and the acquire before a copy starts. */
void unit_flag_release_clock(const struct nw_module *module, const struct nw_probe *ordered,
                             struct unit_flag_port *port, const struct instr *mmad, nw_cycle now);
void unit_flag_acquire_clock(const struct nw_module *module, const struct nw_probe *ordered,
                             struct unit_flag_port *port, struct instr *copy);

static inline bool unit_flag_can_access(const struct unit_flag_port *port, struct unit_flag_sequence sequence,
                                        uint64_t end)
{
    return !sequence.predecessor_ticket ||
           port->peer_progress >= unit_flag_encode_progress(sequence.predecessor_ticket, sequence.follows_whole
                                                                                             ? UNIT_FLAG_END_ADDRESS
                                                                                             : (uint32_t)end);
}

// clang-format off
#define UNIT_FLAG_PORTS(type)                                                                   \
    NW_PORT_AS("unit_out", type, unit.out, unit, NW_OPTIONAL, "Its progress, for unit flags."), \
    NW_PORT_AS("unit_in", type, unit.in, unit, NW_OPTIONAL, "That of the pipe on the other side of them.")
// clang-format on
