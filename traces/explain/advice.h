/* The advice rules. Each adds its what-ifs to `builder`. */
#pragma once

#include "traces/explain/what_if.h"

void advise_on_memory(struct advice_builder *builder);
/* Returns whether uncoalesced accesses cause most of the lines that threads request. */
bool advise_on_scattering(struct advice_builder *builder);
void advise_on_thread_latency(struct advice_builder *builder, double utilization);
/* For a DRAM that is saturated. */
void advise_on_dram(struct advice_builder *builder, struct memory_bottleneck bottleneck, bool scatters);
void advise_on_reuse(struct advice_builder *builder, struct memory_bottleneck bottleneck);
void advise_on_partial_sectors(struct advice_builder *builder, struct memory_bottleneck bottleneck);
void advise_on_idle_ports(struct advice_builder *builder, struct memory_bottleneck bottleneck);
/* Returns whether a buffer or a link's depth caps the rate. */
bool advise_on_declared_limit(struct advice_builder *builder, double memory_utilization);
void advise_on_latency(struct advice_builder *builder, uint64_t pipe, double utilization);
void advise_on_nd_copies(struct advice_builder *builder, double utilization);
void advise_on_work(struct advice_builder *builder, uint64_t pipe);
void advise_on_cores(struct advice_builder *builder);
