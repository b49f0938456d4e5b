/* A load with the hint `drop` frees whole L2 lines, and loses what is dirty in them. L2 reports the reads that miss
 * such data in this run. Here are the reads and writes that only their timing saved. */
#include "sync/checker/state.h"

static void find_gm_reads(struct checker *checker, struct footprint footprint)
{
    checker->found.count = 0;
    history_find_overlapping(&checker->gm, CLASS_READS, &footprint, &checker->found);
}

static bool find_lost_byte(const struct drop_event *event, const struct access *read, struct byte_range *lost)
{
    for (uint64_t byte = 0; byte < MEM_LINE; byte++) {
        struct footprint one_byte = footprint_make_strided(event->line + byte, 1, 0, 1);
        if (event->lost_bytes[byte / 64] & nw_bit(byte % 64) &&
            footprint_find_overlap(&read->footprint, &one_byte, lost))
            return true;
    }
    return false;
}

void handle_drop_event(void *context, const struct nw_module *, const void *payload)
{
    struct checker *checker = context;
    const struct drop_event *event = payload;
    const struct access *drop = nullptr;
    find_gm_reads(checker, footprint_make_strided(event->line, MEM_LINE, 0, 1));
    NW_EACH (read, &checker->found)
        if ((*read)->variant == VARIANT_DROP && (*read)->site == event->site &&
            (!drop || (*read)->issued > drop->issued))
            drop = *read;
    struct byte_range lost;
    NW_EACH (read, &checker->found)
        if (drop && ((*read)->thread != drop->thread || (*read)->epoch != drop->epoch) &&
            !is_access_before(*read, (*read)->epoch, drop->clock) && find_lost_byte(event, *read, &lost))
            report_unordered_drop(checker, lost, drop, *read);
}

void mark_droppable_write(struct checker *checker, const struct thread *thread, struct access write)
{
    const struct footprint whole = write.footprint;
    uint64_t margin = nw_min(whole.start, MEM_LINE);
    find_gm_reads(checker, footprint_make_strided(whole.start - margin, whole.bytes + margin + MEM_LINE, whole.stride,
                                                  whole.bursts));
    NW_EACH (entry, &checker->found) {
        const struct access *drop = *entry;
        if (drop->variant != VARIANT_DROP || is_access_before(drop, drop->epoch, thread->clock) ||
            footprint_find_overlap(&drop->footprint, &whole, &(struct byte_range){}))
            continue;
        write.lost = true;
        write.related_site = drop->site;
        for (uint64_t burst = 0; burst < drop->footprint.bursts; burst++) {
            uint64_t start = drop->footprint.start + burst * drop->footprint.stride;
            struct footprint lines =
                footprint_make_range(start - start % MEM_LINE, nw_round_up(start + drop->footprint.bytes, MEM_LINE));
            if (!footprint_find_overlap(&whole, &lines, &(struct byte_range){}))
                continue;
            history_insert_part(&checker->gm, &checker->clocks, write, &lines, true);
            checker->has_lost_stores = true;
        }
    }
}
