/* The time that a register program takes if no bank conflicts. It does not depend on addresses or values. */
#pragma once

#include "model/core/vector/register_program.h"
#include "model/core/vector/vector_timing.h"

/* A program executes in slices of this many instructions. */
constexpr uint32_t SLICE_INSTRUCTIONS = 64;

/* Sets `program->slice_ends` to the cycle, counted from its start, by which each slice is complete. */
void register_schedule_program(const struct vector_timing *timing, struct register_program *program);
