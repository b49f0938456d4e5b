/* The loads and stores of registers: how each distributes its bytes, and which blocks it takes from the banks. */
#include "model/core/vector/register_file.h"
#include "model/core/vector/vector_kernels.h"

constexpr uint32_t REGISTER_BLOCKS = VECTOR_REGISTER_BYTES / SCRATCH_BLOCK;
constexpr uint32_t MASK_BYTES = VECTOR_REGISTER_BYTES / 8;

/* Adds the blocks of a range to the instruction's transfers, of which `first` is the index of the first. */
static void add_transfer_blocks(const struct register_execution *execution, size_t first, int64_t address,
                                uint32_t bytes)
{
    struct register_program *program = execution->file->program;
    if (address < 0 || !bytes)
        return;
    uint64_t end = nw_min((uint64_t)address + bytes, execution->file->store->size);
    for (uint64_t block = (uint64_t)address / SCRATCH_BLOCK; block * SCRATCH_BLOCK < end; block++) {
        size_t count = program->transfers.count;
        struct scratch_transfer *last = count > first ? &program->transfers.at[count - 1] : nullptr;
        if (count > first && last->blocks[last->block_count - 1] == block)
            continue;
        if (count > first && last->block_count < SCRATCH_TRANSFER_BLOCKS)
            last->blocks[last->block_count++] = (uint32_t)block;
        else
            nw_push(&program->transfers,
                    (struct scratch_transfer){{(uint32_t)block}, 1, execution->instruction->port == PORT_STORE});
    }
}

static void add_transfer(const struct register_execution *execution, int64_t address, uint32_t bytes)
{
    add_transfer_blocks(execution, execution->file->program->transfers.count, address, bytes);
}

/* Whether an earlier element of the instruction, whose transfers start at `first`, lies in the same block. */
static bool is_block_transferred(const struct register_program *program, size_t first, int64_t address)
{
    for (size_t i = first; i < program->transfers.count; i++)
        for (unsigned j = 0; j < program->transfers.at[i].block_count; j++)
            if (program->transfers.at[i].blocks[j] == address / SCRATCH_BLOCK)
                return true;
    return false;
}

static void read_contiguous(struct register_execution *execution, uint8_t *data, uint32_t bytes)
{
    register_read_deferred(execution, execution->operands.address, data, bytes);
    add_transfer(execution, execution->operands.address, bytes);
}

static void read_whole(struct register_execution *execution, uint8_t *data, uint32_t bytes)
{
    register_read_bytes(execution, execution->operands.address, data, bytes);
    add_transfer(execution, execution->operands.address, bytes);
}

static void load_distributed(struct register_execution *execution)
{
    uint8_t data[2 * VECTOR_REGISTER_BYTES], *result = execution->results[0].bytes;
    uint32_t size = execution->instruction->element_bytes, count = VECTOR_REGISTER_BYTES / size;
    enum load_distribution distribution = execution->instruction->mode;
    switch (distribution) {
    case LOAD_UPSAMPLE:
        read_contiguous(execution, data, VECTOR_REGISTER_BYTES / 2);
        copy_elements(result, 2 * size, data, size, size, count / 2);
        copy_elements(result + size, 2 * size, data, size, size, count / 2);
        break;
    case LOAD_DOWNSAMPLE:
        read_contiguous(execution, data, 2 * VECTOR_REGISTER_BYTES);
        copy_elements(result, size, data, 2 * size, size, count);
        break;
    case LOAD_BROADCAST:
        read_whole(execution, data, size);
        vector_broadcast(result, data, size, count);
        break;
    case LOAD_UNPACK:
    case LOAD_UNPACK4:
        uint32_t ratio = distribution == LOAD_UNPACK ? 2 : 4;
        read_contiguous(execution, data, VECTOR_REGISTER_BYTES / ratio);
        execution->results[0] = (union register_value){};
        copy_elements(result, ratio * size, data, size, size, count / ratio);
        break;
    case LOAD_BLOCK:
        read_whole(execution, data, SCRATCH_BLOCK);
        copy_elements(result, SCRATCH_BLOCK, data, 0, SCRATCH_BLOCK, REGISTER_BLOCKS);
        break;
    case LOAD_ELEMENT_TO_BLOCK:
        read_contiguous(execution, data, REGISTER_BLOCKS * size);
        for (size_t block = 0; block < REGISTER_BLOCKS; block++)
            vector_broadcast(result + block * SCRATCH_BLOCK, data + block * size, size, SCRATCH_BLOCK / size);
        break;
    default:
        read_contiguous(execution, result, VECTOR_REGISTER_BYTES);
    }
}

/* The bytes of `block` up to its last active element. */
static uint32_t get_block_extent(const struct active_lanes *lanes, uint32_t block)
{
    uint32_t bytes = SCRATCH_BLOCK;
    while (bytes && !lanes->value.bytes[block * SCRATCH_BLOCK + bytes - 1])
        bytes--;
    return bytes;
}

static int64_t get_strided_address(const struct register_execution *execution, uint32_t block)
{
    return execution->operands.address + (int64_t)(block * execution->operands.immediate * SCRATCH_BLOCK);
}

/* A block with an active element is loaded whole, but counts as read only up to its last active one. */
static void load_blocks(struct register_execution *execution)
{
    const struct register_instruction *instruction = execution->instruction;
    size_t first = execution->file->program->transfers.count;
    execution->results[0] = (union register_value){};
    for (uint32_t block = 0; block < REGISTER_BLOCKS; block++) {
        int64_t address = get_strided_address(execution, block);
        uint32_t bytes = get_block_extent(execution->lanes, block);
        uint8_t *data = execution->results[0].bytes + block * SCRATCH_BLOCK;
        if (instruction->op == REG_GATHER_BLOCKS) {
            address = execution->operands.address + (int64_t)get_unsigned_element(execution->sources[0], 4, block);
            bytes = execution->lanes->value.bytes[4 * block] ? SCRATCH_BLOCK : 0;
        }
        if (bytes && address % SCRATCH_BLOCK)
            nw_report(execution->file->sim, NW_MISALIGNED, instruction->site, 0,
                      "offset %u of gather_blocks is not a multiple of %d", block, SCRATCH_BLOCK);
        else if (bytes)
            register_read_bytes(execution, address, data, bytes);
        if (bytes && bytes < SCRATCH_BLOCK && (uint64_t)address < execution->file->store->size)
            nw_store_read(execution->file->store, (uint64_t)address + bytes, data + bytes, SCRATCH_BLOCK - bytes);
        add_transfer_blocks(execution, first, address, bytes);
    }
    execution->lanes = &execution->file->all_lanes;
}

/* A gather or scatter. Elements of 8 bits take lanes of 16, and the indices of 64-bit elements have 32 bits. */
static void access_elements(struct register_execution *execution)
{
    const struct register_program *program = execution->file->program;
    bool is_gather = execution->instruction->op == REG_GATHER;
    const union register_value *indices = execution->sources[is_gather ? 0 : 1];
    uint32_t size = execution->instruction->element_bytes, lane_bytes = (uint32_t)nw_max(size, 2);
    size_t first = program->transfers.count;
    execution->results[0] = (union register_value){};
    for (uint32_t offset = 0; offset < execution->lanes->extent; offset += lane_bytes) {
        if (!execution->lanes->value.bytes[offset])
            continue;
        uint64_t index = get_unsigned_element(indices, nw_min(lane_bytes, 4), offset / lane_bytes);
        int64_t address = execution->operands.address + (int64_t)(index * size);
        if (is_gather)
            register_read_bytes(execution, address, execution->results[0].bytes + offset, size);
        else
            register_write_bytes(execution, address, execution->sources[0]->bytes + offset, size);
        if (!is_block_transferred(program, first, address))
            add_transfer_blocks(execution, first, address, size);
    }
}

void register_execute_load(struct register_execution *execution)
{
    const struct register_instruction *instruction = execution->instruction;
    uint8_t data[2 * VECTOR_REGISTER_BYTES];
    uint32_t size = instruction->element_bytes;
    int64_t address = execution->operands.address;
    switch (instruction->op) {
    case REG_LOAD_DEINTERLEAVED:
        read_contiguous(execution, data, sizeof(data));
        for (size_t i = 0; i < 2; i++)
            copy_elements(execution->results[i].bytes, size, data + i * size, 2 * size, size,
                          VECTOR_REGISTER_BYTES / size);
        break;
    case REG_LOAD_BLOCKS:
    case REG_GATHER_BLOCKS:
        load_blocks(execution);
        break;
    case REG_LOAD_UNALIGNED_PRE:
        add_transfer(execution, address, 1);
        execution->results[0] = (union register_value){};
        break;
    case REG_LOAD_UNALIGNED: /* the unaligned register holds the first, partial block */
        register_read_deferred(execution, address, execution->results[0].bytes, VECTOR_REGISTER_BYTES);
        add_transfer(execution, address + (-address & (SCRATCH_BLOCK - 1)), VECTOR_REGISTER_BYTES);
        break;
    case REG_LOAD_MASK:
        uint32_t repeat_count = 1 + (instruction->mode == LOAD_UPSAMPLE);
        uint32_t stride = 1 + (instruction->mode == LOAD_DOWNSAMPLE);
        read_contiguous(execution, data, MASK_BYTES * stride / repeat_count);
        expand_mask_bits(&execution->results[0], data, repeat_count, stride);
        break;
    case REG_SCALAR_LOAD: /* the function waits for the value, so no later store overtakes it */
        read_whole(execution, data, size);
        register_pass_barrier(execution->file, BARRIER_LOAD_STORE);
        break;
    case REG_GATHER:
        access_elements(execution);
        break;
    default:
        load_distributed(execution);
    }
}

static void write_contiguous(struct register_execution *execution, int64_t address, const uint8_t *data, uint32_t bytes)
{
    register_write_bytes(execution, address, data, bytes);
    add_transfer(execution, address, bytes);
}

/* Writes the active lanes from byte `start` to `end` of the register. `data` has 1 / `ratio` of each. */
static void write_active_lanes(struct register_execution *execution, int64_t address, const uint8_t *data,
                               uint32_t start, uint32_t end, uint32_t ratio)
{
    const struct active_lanes *lanes = execution->lanes;
    end = (uint32_t)nw_min(end, lanes->extent);
    for (uint32_t run_start = start, run_end; run_start < end; run_start = run_end + 1) {
        run_end = lanes->is_prefix ? end : run_start;
        while (run_end < end && lanes->value.bytes[run_end])
            run_end++;
        register_write_bytes(execution, address + (run_start - start) / ratio, data + run_start / ratio,
                             (run_end - run_start) / ratio);
    }
}

static void store_distributed(struct register_execution *execution)
{
    enum store_distribution distribution = execution->instruction->mode;
    uint32_t size = execution->instruction->element_bytes;
    int64_t address = execution->operands.address;
    const uint8_t *data = execution->sources[0]->bytes;
    if (distribution == STORE_FIRST_ELEMENT) {
        write_contiguous(execution, address, data, size);
        return;
    }
    uint8_t packed[VECTOR_REGISTER_BYTES / 2];
    uint32_t ratio = distribution == STORE_NORMAL ? 1 : distribution == STORE_PACK ? 2 : 4;
    if (ratio > 1) {
        copy_elements(packed, size / ratio, data, size, size / ratio, VECTOR_REGISTER_BYTES / size);
        data = packed;
    }
    write_active_lanes(execution, address, data, 0, VECTOR_REGISTER_BYTES, ratio);
    add_transfer(execution, address, execution->lanes->extent / ratio);
}

static void store_blocks(struct register_execution *execution)
{
    size_t first = execution->file->program->transfers.count;
    for (uint32_t block = 0; block < REGISTER_BLOCKS; block++) {
        int64_t address = get_strided_address(execution, block);
        write_active_lanes(execution, address, execution->sources[0]->bytes, block * SCRATCH_BLOCK,
                           (block + 1) * SCRATCH_BLOCK, 1);
        add_transfer_blocks(execution, first, address, get_block_extent(execution->lanes, block));
    }
}

/* Writes the held bytes and then `data` up to the last block boundary, and holds the rest. */
static void store_unaligned(struct register_execution *execution, int64_t address, const uint8_t *data, uint32_t bytes)
{
    struct vector_register *holder = get_register(execution->file, execution->instruction->results[0]);
    uint8_t joined[SCRATCH_BLOCK + VECTOR_REGISTER_BYTES];
    uint32_t total = holder->held_bytes + bytes;
    memcpy(joined, holder->value.bytes, holder->held_bytes);
    memcpy(joined + holder->held_bytes, data, bytes);
    int64_t start = address - holder->held_bytes;
    holder->held_bytes = (uint32_t)nw_min(total, (uint64_t)(address + bytes) % SCRATCH_BLOCK);
    holder->held_address = address + bytes - holder->held_bytes;
    write_contiguous(execution, start, joined, total - holder->held_bytes);
    memcpy(holder->value.bytes, joined + total - holder->held_bytes, holder->held_bytes);
    holder->load_sequence = execution->load_sequence;
    holder->last_store = execution->instruction;
}

static void store_held_bytes(struct register_execution *execution)
{
    struct register_instruction *instruction = execution->instruction;
    struct vector_register *holder = get_register(execution->file, instruction->results[0]);
    if (!holder->held_bytes)
        return;
    instruction->buffer = holder->last_store->buffer;
    execution->load_sequence = holder->load_sequence;
    write_contiguous(execution, holder->held_address, holder->value.bytes, holder->held_bytes);
    holder->held_bytes = 0;
}

/* Packs every `stride`-th bit of `mask`. Returns the size in bytes. */
static uint32_t pack_mask_bits(uint8_t *bits, const union register_value *mask, uint32_t stride)
{
    memset(bits, 0, MASK_BYTES);
    for (uint32_t bit = 0; bit * stride < VECTOR_REGISTER_BYTES; bit++)
        bits[bit / 8] |= (uint8_t)((mask->bytes[bit * stride] & 1) << bit % 8);
    return MASK_BYTES / stride;
}

void register_execute_store(struct register_execution *execution)
{
    const struct register_instruction *instruction = execution->instruction;
    struct register_file *file = execution->file;
    const union register_value *source = execution->sources[0];
    uint8_t data[2 * VECTOR_REGISTER_BYTES];
    uint32_t size = instruction->element_bytes;
    int64_t address = execution->operands.address;
    switch (instruction->op) {
    case REG_STORE_INTERLEAVED:
        for (size_t i = 0; i < 2; i++)
            copy_elements(data + i * size, 2 * size, execution->sources[i]->bytes, size, size,
                          VECTOR_REGISTER_BYTES / size);
        write_contiguous(execution, address, data, sizeof(data));
        break;
    case REG_STORE_BLOCKS:
        store_blocks(execution);
        break;
    case REG_STORE_UNALIGNED:
        store_unaligned(execution, address, source->bytes, (uint32_t)execution->operands.immediate * size);
        break;
    case REG_STORE_SQUEEZED:
        store_unaligned(execution, address + file->ar_bytes, source->bytes, file->squeezed_bytes);
        file->ar_bytes += file->squeezed_bytes;
        break;
    case REG_STORE_UNALIGNED_POST:
        store_held_bytes(execution);
        break;
    case REG_STORE_MASK:
        write_contiguous(execution, address, data, pack_mask_bits(data, source, 1 + (instruction->mode == STORE_PACK)));
        break;
    case REG_STORE_MASK_UNALIGNED:
        store_unaligned(execution, address, data, pack_mask_bits(data, source, size));
        break;
    case REG_SCALAR_STORE:
        memcpy(data, &execution->operands.immediate, size);
        write_contiguous(execution, address, data, size);
        break;
    case REG_SCATTER:
        access_elements(execution);
        break;
    default:
        store_distributed(execution);
    }
}
