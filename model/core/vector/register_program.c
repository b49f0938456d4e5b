#include "model/core/vector/register_program.h"

#include <stdlib.h>

struct register_program *register_program_acquire(struct register_program_pool *pool)
{
    struct register_program *program = pool->first_free;
    if (program) {
        pool->first_free = program->next_free;
    } else {
        program = nw_alloc(1, sizeof(*program));
        program->pool = pool;
        nw_push(&pool->programs, program);
    }
    program->instructions.count = program->loops.count = program->progressions.count = 0;
    program->executed_count = 0;
    program->register_count = 1;
    program->is_suspended = program->is_resumed = false;
    return program;
}

void register_program_resume(struct register_program *program)
{
    program->loops.count = program->progressions.count = 0;
    program->executed_count = 0;
    program->is_suspended = false;
    program->is_resumed = true;
    NW_EACH (instruction, &program->instructions)
        instruction->last_progression = instruction->progression_offset = 0;
}

void register_program_release(struct register_program *program)
{
    program->next_free = program->pool->first_free;
    program->pool->first_free = program;
}

void register_program_free_pool(struct register_program_pool *pool)
{
    for (size_t i = 0; i < pool->programs.count; i++) {
        struct register_program *program = pool->programs.at[i];
        free(program->instructions.at);
        free(program->loops.at);
        free(program->progressions.at);
        free(program->slice_ends.at);
        free(program->registers.at);
        free(program->accesses.at);
        free(program->transfers.at);
        free(program);
    }
    free(pool->programs.at);
    for (int i = 0; i < CACHED_SCHEDULE_COUNT; i++)
        free(pool->schedules[i].slice_ends.at);
}

/* The last loop is open: it has one iteration, and joins its predecessor once the two turn out to be equal. */
static void append_to_loops(struct register_program *program, uint32_t index)
{
    size_t count = program->loops.count;
    if (count) {
        struct register_loop *last = &program->loops.at[count - 1];
        if (index == last->first + last->length) {
            last->length++;
            return;
        }
        if (count > 1 && last[-1].first == last->first && last[-1].length == last->length) {
            last[-1].count++;
            program->loops.count--;
        }
    }
    nw_push(&program->loops, (struct register_loop){index, 1, 1});
}

/* The arithmetic wraps, since immediates are arbitrary bits. */
static struct register_operands get_term(const struct operand_progression *progression, uint64_t index)
{
    return (struct register_operands){
        (int64_t)((uint64_t)progression->first.address + index * (uint64_t)progression->step.address),
        progression->first.immediate + index * progression->step.immediate};
}

static bool extend_progression(struct operand_progression *progression, struct register_operands operands)
{
    if (progression->count == 1)
        progression->step =
            (struct register_operands){(int64_t)((uint64_t)operands.address - (uint64_t)progression->first.address),
                                       operands.immediate - progression->first.immediate};
    struct register_operands expected = get_term(progression, progression->count);
    bool matches = expected.address == operands.address && expected.immediate == operands.immediate;
    progression->count += matches;
    return matches;
}

void register_program_append(struct register_program *program, uint32_t index, struct register_operands operands)
{
    struct register_instruction *instruction = &program->instructions.at[index];
    append_to_loops(program, index);
    program->executed_count++;
    uint32_t new_index = (uint32_t)program->progressions.count;
    if (!instruction->last_progression) {
        instruction->progression = new_index;
    } else {
        struct operand_progression *last = &program->progressions.at[instruction->last_progression - 1];
        if (extend_progression(last, operands))
            return;
        last->next = new_index;
    }
    instruction->last_progression = new_index + 1;
    nw_push(&program->progressions, (struct operand_progression){.first = operands, .count = 1});
}

struct register_operands register_cursor_advance(struct register_program *program, struct register_cursor *cursor)
{
    struct register_instruction *instruction = register_cursor_get_instruction(program, cursor);
    const struct operand_progression *progression = &program->progressions.at[instruction->progression];
    struct register_operands operands = get_term(progression, instruction->progression_offset++);
    if (instruction->progression_offset == progression->count) {
        instruction->progression = progression->next;
        instruction->progression_offset = 0;
    }
    const struct register_loop *loop = &program->loops.at[cursor->loop];
    cursor->executed_count++;
    if (++cursor->offset == loop->length) {
        cursor->offset = 0;
        if (++cursor->iteration == loop->count) {
            cursor->iteration = 0;
            cursor->loop++;
        }
    }
    return operands;
}
