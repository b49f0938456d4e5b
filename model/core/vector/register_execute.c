#include "model/core/vector/register_execute.h"

/* The array of instructions may have moved while the function was suspended. */
static struct register_instruction *relocate_instruction(const struct register_file *file, const void *instruction)
{
    size_t index = ((uintptr_t)instruction - file->instructions_address) / sizeof(struct register_instruction);
    return instruction ? &file->program->instructions.at[index] : nullptr;
}

void register_begin_program(struct register_file *file, struct register_program *program)
{
    file->program = program;
    file->all_lanes = (struct active_lanes){.extent = VECTOR_REGISTER_BYTES, .is_prefix = true};
    memset(&file->all_lanes.value, MASK_TRUE, sizeof(file->all_lanes.value));
    if (!program->is_resumed) {
        register_pass_barrier(file, BARRIER_ALL);
        program->registers.count = program->accesses.count = 0;
    }
    NW_EACH (kept, &program->registers) {
        kept->load.instruction = relocate_instruction(file, kept->load.instruction);
        kept->last_store = relocate_instruction(file, kept->last_store);
    }
    file->instructions_address = (uintptr_t)program->instructions.at;
    while (program->registers.count < program->register_count)
        nw_push(&program->registers, (struct vector_register){});
}

static const struct active_lanes *get_active_lanes(struct vector_register *mask, uint8_t element_bytes)
{
    struct active_lanes *lanes = &mask->lanes;
    if (lanes->element_bytes == element_bytes)
        return lanes;
    /* Multiplying an element's lowest bit by `element_ones` fills the element. */
    uint64_t element_ones = UINT64_MAX >> (64 - 8 * element_bytes), lowest_bits = UINT64_MAX / element_ones;
    uint32_t end = 0, full_count = 0;
    for (uint32_t i = 0; i < REGISTER_WORDS; i++) {
        uint64_t word = lanes->value.words[i] = (mask->value.words[i] & lowest_bits) * element_ones;
        end = word ? i + 1 : end;
        full_count += word == UINT64_MAX && full_count == i;
    }
    uint64_t last = end ? lanes->value.words[end - 1] : 0;
    lanes->extent = end ? (uint16_t)(8 * (end - 1) + nw_find_highest_bit(last) / 8 + 1) : 0;
    lanes->is_prefix = full_count + 1 >= end && !(last & (last + 1));
    lanes->element_bytes = element_bytes;
    return lanes;
}

/* The size of the elements that its predicate selects. */
static uint8_t get_lane_bytes(const struct register_instruction *instruction)
{
    if (instruction->op == REG_GATHER || instruction->op == REG_SCATTER)
        return (uint8_t)nw_max(instruction->element_bytes, 2);
    return instruction->op == REG_GATHER_BLOCKS ? sizeof(uint32_t) : instruction->element_bytes;
}

/* How many leading bytes of source `index` affect the result. */
static uint32_t get_used_extent(const struct register_execution *execution, size_t index)
{
    const struct register_instruction *instruction = execution->instruction;
    uint32_t size = instruction->element_bytes, extent = execution->lanes->extent;
    switch (instruction->op) {
    case REG_STORE:
        return instruction->mode == STORE_FIRST_ELEMENT ? size : extent;
    case REG_BROADCAST:
        return size;
    case REG_STORE_UNALIGNED:
        return (uint32_t)execution->operands.immediate * size;
    case REG_STORE_SQUEEZED:
        return execution->file->squeezed_bytes;
    case REG_EXTRACT_MASK:
        return (uint32_t)(execution->operands.immediate + 1) * VECTOR_REGISTER_BYTES / size / 8;
    case REG_GATHER_BLOCKS:
        return (uint32_t)nw_min(extent, SCRATCH_TRANSFER_BLOCKS * sizeof(uint32_t));
    case REG_GATHER:
    case REG_SCATTER:
        return size == 8 && index == (instruction->op == REG_SCATTER) ? extent / 2 : extent;
    case REG_UNPACK:
        return instruction->mode ? VECTOR_REGISTER_BYTES : VECTOR_REGISTER_BYTES / 2;
    case REG_SELECT:
        return index ? VECTOR_REGISTER_BYTES : extent;
    default:
        return extent;
    }
}

/* Whether `op` only moves the elements of source `index`, so that they may be undefined. */
static bool is_moved(enum register_op op, size_t index)
{
    if (op == REG_SCATTER || op == REG_PERMUTE)
        return index == 0;
    if (op == REG_SELECT)
        return index < 2;
    return operation_get_register(op)->port == PORT_STORE || op == REG_MOVE || op == REG_INTERLEAVE ||
           op == REG_DEINTERLEAVE || op == REG_PACK || op == REG_UNPACK || op == REG_SQUEEZE;
}

/* Under a mask with gaps, only the last active element is checked for undefined bytes. */
static uint32_t get_computed_start(const struct active_lanes *lanes)
{
    return lanes->is_prefix ? 0 : (uint32_t)lanes->extent - lanes->element_bytes;
}

static void use_register(struct register_execution *execution, struct vector_register *source, uint32_t computed_start,
                         uint32_t extent)
{
    execution->load_sequence = nw_max(execution->load_sequence, source->load_sequence);
    register_use_loaded_bytes(execution->file, source, computed_start, extent);
}

static void read_sources(struct register_execution *execution)
{
    struct register_file *file = execution->file;
    const struct register_instruction *instruction = execution->instruction;
    uint16_t mask_index = instruction->op == REG_SELECT ? instruction->sources[2] : instruction->predicate;
    execution->lanes = &file->all_lanes;
    execution->load_sequence = 0;
    if (mask_index) {
        struct vector_register *mask = get_register(file, mask_index);
        execution->lanes = get_active_lanes(mask, get_lane_bytes(instruction));
        use_register(execution, mask, 0, execution->lanes->extent);
    }
    for (size_t i = 0; i < NW_LENGTH(instruction->sources); i++) {
        struct vector_register *source = get_register(file, instruction->sources[i]);
        execution->sources[i] = &source->value;
        if (!instruction->sources[i])
            continue;
        uint32_t extent = source->load.instruction ? get_used_extent(execution, i) : 0;
        use_register(execution, source,
                     extent && !is_moved(instruction->op, i) ? get_computed_start(execution->lanes) : extent, extent);
    }
    if (!instruction->reads_result)
        return;
    struct vector_register *result = get_register(file, instruction->results[0]);
    if (instruction->op == REG_HISTOGRAM)
        use_register(execution, result, 0, VECTOR_REGISTER_BYTES);
    else if (operation_get_register(instruction->op)->reads_result)
        use_register(execution, result, get_computed_start(execution->lanes), execution->lanes->extent);
    if (instruction->merges)
        use_register(execution, result, VECTOR_REGISTER_BYTES, VECTOR_REGISTER_BYTES);
}

/* Whether each result element lies where the predicate's element does. Other operations apply it themselves. */
static bool is_elementwise(enum register_op op)
{
    return op < REG_SQUEEZE && op != REG_GATHER_BLOCKS && op != REG_CAST && op != REG_MULS_CAST && op != REG_EXP_SUB;
}

static void write_results(struct register_execution *execution)
{
    const struct register_instruction *instruction = execution->instruction;
    const struct active_lanes *lanes = execution->lanes;
    bool is_full = lanes->is_prefix && lanes->extent == VECTOR_REGISTER_BYTES;
    bool applies_predicate = instruction->predicate && !is_full && is_elementwise(instruction->op);
    for (size_t i = 0; i < NW_LENGTH(instruction->results) && instruction->results[i]; i++) {
        struct vector_register *result = get_register(execution->file, instruction->results[i]);
        uint64_t *words = execution->results[i].words, kept_bits = instruction->merges ? UINT64_MAX : 0;
        for (uint32_t j = 0; applies_predicate && j < REGISTER_WORDS; j++)
            words[j] =
                (words[j] & lanes->value.words[j]) | (result->value.words[j] & kept_bits & ~lanes->value.words[j]);
        /* A loop usually computes the same mask again, whose lanes then stay valid. */
        if (result->lanes.element_bytes && memcmp(&result->value, words, sizeof(result->value)) != 0)
            result->lanes.element_bytes = 0;
        result->value = execution->results[i];
        result->load_sequence = execution->load_sequence;
        if (result->load.sequence != execution->file->sequence)
            result->load.instruction = nullptr;
    }
}

void register_execute_instruction(struct register_file *file, struct register_instruction *instruction,
                                  struct register_operands operands)
{
    struct register_execution execution; /* its results need no clearing */
    execution.file = file;
    execution.instruction = instruction;
    execution.operands = operands;
    file->sequence++;
    read_sources(&execution);
    switch (instruction->port) {
    case PORT_ARITHMETIC:
        register_compute_values(&execution);
        write_results(&execution);
        break;
    case PORT_LOAD:
        register_execute_load(&execution);
        write_results(&execution);
        break;
    case PORT_STORE:
        register_execute_store(&execution);
        break;
    case PORT_NONE:
        if (instruction->op == REG_BARRIER)
            register_pass_barrier(file, instruction->mode);
        else
            file->ar_bytes = 0;
    }
}
