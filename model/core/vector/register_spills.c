/* One backward pass over the order of execution tracks the live variables. Where more are live than the chip has
 * registers, the one whose next use is farthest is spilled throughout the function. */
#include "model/core/vector/register_spills.h"

#include <stdlib.h>

struct variable {
    uint64_t first_position, next_use; /* the former is 0 until an instruction names it */
    bool is_live, is_spilled;
};

/* The live variables of one kind. */
struct live_set {
    uint16_t indices[VECTOR_REGISTER_COUNT + 1];
    uint32_t count, capacity;
};

struct allocator {
    const char *kinds;
    struct variable *variables;
    struct live_set vectors, masks;
    uint64_t position;
};

/* Returns null for a register that is never spilled. */
static struct live_set *get_live_set(struct allocator *allocator, uint16_t index)
{
    char kind = allocator->kinds[index];
    return kind == REGISTER_VECTOR ? &allocator->vectors : kind == REGISTER_MASK ? &allocator->masks : nullptr;
}

static void end_live_range(struct allocator *allocator, uint16_t index)
{
    if (!allocator->variables[index].is_live)
        return;
    struct live_set *set = get_live_set(allocator, index);
    uint32_t i = 0;
    while (set->indices[i] != index)
        i++;
    set->indices[i] = set->indices[--set->count];
    allocator->variables[index].is_live = false;
}

static void add_use(struct allocator *allocator, uint16_t index)
{
    struct variable *variable = &allocator->variables[index];
    struct live_set *set = get_live_set(allocator, index);
    variable->next_use = allocator->position;
    if (variable->first_position == allocator->position) /* no instruction has written it */
        end_live_range(allocator, index);
    if (!set || variable->is_live || variable->is_spilled || variable->first_position == allocator->position)
        return;
    variable->is_live = true;
    set->indices[set->count++] = index;
    if (set->count <= set->capacity)
        return;
    uint16_t victim = index;
    for (uint32_t i = 0; i < set->count; i++)
        if (allocator->variables[set->indices[i]].next_use > allocator->variables[victim].next_use)
            victim = set->indices[i];
    end_live_range(allocator, victim);
    allocator->variables[victim].is_spilled = true;
}

/* Two iterations show every value that a loop carries. */
static uint64_t count_positions(const struct register_loop *loop)
{
    return nw_min(loop->count, 2) * loop->length;
}

static void find_first_positions(struct allocator *allocator, const struct register_program *program)
{
    NW_EACH (loop, &program->loops) {
        for (uint32_t i = 0; i < loop->length; i++) {
            const struct register_instruction *instruction = &program->instructions.at[loop->first + i];
            uint16_t indices[2 + REGISTER_INPUT_COUNT] = {instruction->results[0], instruction->results[1]};
            register_list_inputs(instruction, indices + 2);
            for (size_t j = 0; j < NW_LENGTH(indices); j++)
                if (!allocator->variables[indices[j]].first_position)
                    allocator->variables[indices[j]].first_position = allocator->position + i + 1;
        }
        allocator->position += count_positions(loop);
    }
}

static void scan_backwards(struct allocator *allocator, const struct register_program *program)
{
    for (size_t loop_index = program->loops.count; loop_index--;) {
        const struct register_loop *loop = &program->loops.at[loop_index];
        for (uint64_t i = count_positions(loop); i--; allocator->position--) {
            const struct register_instruction *instruction = &program->instructions.at[loop->first + i % loop->length];
            uint16_t inputs[REGISTER_INPUT_COUNT];
            register_list_inputs(instruction, inputs);
            for (size_t j = 0; j < NW_LENGTH(instruction->results); j++)
                end_live_range(allocator, instruction->results[j]);
            for (size_t j = 0; j < REGISTER_INPUT_COUNT; j++)
                add_use(allocator, inputs[j]);
        }
    }
}

static bool fits_in_registers(const struct register_program *program, const char *kinds)
{
    uint32_t vector_count = 0, mask_count = 0;
    for (uint32_t i = 0; i < program->register_count; i++) {
        vector_count += kinds[i] == REGISTER_VECTOR;
        mask_count += kinds[i] == REGISTER_MASK;
    }
    return vector_count <= VECTOR_REGISTER_COUNT && mask_count <= MASK_REGISTER_COUNT;
}

void register_choose_spills(struct register_program *program, const char *kinds)
{
    if (fits_in_registers(program, kinds))
        return;
    struct allocator allocator = {kinds, nw_alloc(program->register_count, sizeof(struct variable)),
                                  .vectors.capacity = VECTOR_REGISTER_COUNT, .masks.capacity = MASK_REGISTER_COUNT};
    find_first_positions(&allocator, program);
    scan_backwards(&allocator, program);
    NW_EACH (instruction, &program->instructions) {
        uint16_t inputs[REGISTER_INPUT_COUNT];
        register_list_inputs(instruction, inputs);
        instruction->spilled_inputs = instruction->spilled_results = 0;
        for (size_t i = 0; i < REGISTER_INPUT_COUNT; i++)
            instruction->spilled_inputs |= (uint8_t)(allocator.variables[inputs[i]].is_spilled << i);
        for (size_t i = 0; i < NW_LENGTH(instruction->results); i++)
            instruction->spilled_results |= (uint8_t)(allocator.variables[instruction->results[i]].is_spilled << i);
    }
    free(allocator.variables);
}
