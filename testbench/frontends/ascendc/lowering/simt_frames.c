/* Lays out the local arrays of a function in its stack frame. Those that are never alive at once share their bytes. */
#include <stdlib.h>

#include "testbench/frontends/ascendc/lowering/simt.h"

constexpr uint64_t MAX_FRAME_BYTES = INT32_MAX / 2;

static bool is_lifetime_marker(LLVMValueRef instruction, const char *name, LLVMValueRef array)
{
    return is_call_to(instruction, name) && LLVMGetOperand(instruction, 0) == array;
}

struct lifetime_search {
    const struct flow_graph *graph;
    LLVMValueRef array, other;
    bool *is_visited; /* by block */
};

/* Whether control can flow from `instruction` to the start of the other array's lifetime, within that of the array. */
static bool reaches_other_start(const struct lifetime_search *search, LLVMValueRef instruction)
{
    for (; !LLVMIsATerminatorInst(instruction); instruction = LLVMGetNextInstruction(instruction)) {
        if (is_lifetime_marker(instruction, "llvm.lifetime.end", search->array))
            return false;
        if (is_lifetime_marker(instruction, "llvm.lifetime.start", search->other))
            return true;
    }
    for (unsigned i = 0; i < LLVMGetNumSuccessors(instruction); i++) {
        LLVMBasicBlockRef block = LLVMGetSuccessor(instruction, i);
        bool *is_visited = &search->is_visited[get_block_number(search->graph, block)], is_new = !*is_visited;
        *is_visited = true;
        if (is_new && reaches_other_start(search, LLVMGetFirstInstruction(block)))
            return true;
    }
    return false;
}

/* An array with no markers is always alive. */
static bool is_alive_at_start_of(const struct flow_graph *graph, LLVMValueRef array, LLVMValueRef other)
{
    struct lifetime_search search = {graph, array, other, nw_alloc(graph->blocks.count, sizeof(bool))};
    bool has_marker = false, is_alive = false;
    EACH_USE(use, array)
    {
        if (is_call_to(LLVMGetUser(use), "llvm.lifetime.start")) {
            has_marker = true;
            is_alive = is_alive || reaches_other_start(&search, LLVMGetUser(use));
        }
    }
    free(search.is_visited);
    return is_alive || !has_marker;
}

static uint64_t allocate_array(struct translation *translation, LLVMValueRef array, uint64_t bytes)
{
    struct thread_code_header *header = &translation->header;
    uint64_t offset = 0;
    NW_EACH (other, &translation->arrays)
        if (is_alive_at_start_of(translation->graph, array, other->alloca) ||
            is_alive_at_start_of(translation->graph, other->alloca, array))
            offset = nw_max(offset, other->end);
    offset = nw_round_up(offset, LLVMGetAlignment(array));
    uint64_t end = nw_round_up(nw_min(offset + bytes, MAX_FRAME_BYTES), SIMT_STACK_WORD_BYTES);
    nw_push(&translation->arrays, (struct local_array){array, end});
    header->frame_bytes = (uint32_t)nw_max(header->frame_bytes, end);
    header->frame_alignment = (uint32_t)nw_max(header->frame_alignment, LLVMGetAlignment(array));
    return offset;
}

void translate_alloca(struct translation *translation)
{
    LLVMValueRef array = translation->instruction, count = LLVMGetOperand(array, 0);
    if (!LLVMIsAConstantInt(count))
        reject_instruction(translation, "an array of variable length");
    uint64_t offset = allocate_array(translation, array,
                                     LLVMABISizeOfType(translation->lowering->layout, LLVMGetAllocatedType(array)) *
                                         LLVMConstIntGetZExtValue(count));
    struct simt_operand address =
        make_constant(translation, (int64_t)(offset + (translation->is_entry ? SIMT_STACK_ADDRESS : 0)));
    if (!translation->is_entry)
        address = emit_binary(
            translation, SIMT_ADD, DTYPE_I64, address,
            emit_value(translation, (struct simt_step){SIMT_INDEX, DTYPE_I64, .mode = INDEX_FRAME_ADDRESS}));
    set_operand(translation, array, address);
}
