/* The C API's address registers advance with the hardware loops, which the source does not name. */
#include "testbench/frontends/ascendc/lowering/lowering.h"

static bool is_dominated(LLVMBasicBlockRef block, LLVMBasicBlockRef dominator)
{
    LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(LLVMGetBasicBlockParent(block));
    return block == dominator || !can_reach(entry, block, dominator);
}

static unsigned count_edges(LLVMBasicBlockRef from, LLVMBasicBlockRef to)
{
    LLVMValueRef terminator = LLVMGetBasicBlockTerminator(from);
    unsigned edge_count = 0;
    for (unsigned i = LLVMGetNumSuccessors(terminator); i--;)
        edge_count += LLVMGetSuccessor(terminator, i) == to;
    return edge_count;
}

/* Whether `header` is the header of a natural loop that contains `block`. */
static bool is_in_loop(LLVMBasicBlockRef block, LLVMBasicBlockRef header)
{
    EACH_BLOCK (latch, LLVMGetBasicBlockParent(block))
        if (count_edges(latch, header) && is_dominated(latch, header) && is_dominated(block, header) &&
            (block == header || (latch != header && can_reach(block, latch, header))))
            return true;
    return false;
}

static unsigned count_loops_around(LLVMBasicBlockRef block)
{
    unsigned loop_count = 0;
    EACH_BLOCK (header, LLVMGetBasicBlockParent(block))
        loop_count += is_in_loop(block, header);
    return loop_count;
}

/* A value that is 0 on entry to the loop of `header`, and increases by 1 on each back edge. */
static LLVMValueRef build_iteration_counter(const struct lowering *lowering, LLVMBasicBlockRef header)
{
    LLVMPositionBuilderBefore(lowering->builder, LLVMGetFirstInstruction(header));
    LLVMValueRef counter = LLVMBuildPhi(lowering->builder, lowering->i32_type, "");
    LLVMPositionBuilderBefore(lowering->builder, LLVMGetBasicBlockTerminator(header));
    LLVMValueRef next = LLVMBuildAdd(lowering->builder, counter, make_i32(lowering, 1), "");
    EACH_BLOCK (predecessor, LLVMGetBasicBlockParent(header))
        for (unsigned i = count_edges(predecessor, header); i--;) {
            LLVMValueRef value = is_dominated(predecessor, header) ? next : make_i32(lowering, 0);
            LLVMAddIncoming(counter, &value, &predecessor, 1);
        }
    return counter;
}

static LLVMValueRef build_loop_index(const struct lowering *lowering, LLVMBasicBlockRef block, uint64_t level)
{
    unsigned depth = count_loops_around(block);
    EACH_BLOCK (header, LLVMGetBasicBlockParent(block))
        if (is_in_loop(block, header) && count_loops_around(header) + level == depth)
            return build_iteration_counter(lowering, header);
    return LLVMConstAllOnes(lowering->i32_type);
}

void lower_loop_indices(const struct lowering *lowering)
{
    LLVMValueRef function = LLVMGetNamedFunction(lowering->module, "nw_asc_get_loop_index");
    while (function && LLVMGetFirstUse(function)) {
        LLVMValueRef call = LLVMGetUser(LLVMGetFirstUse(function));
        uint64_t level = LLVMConstIntGetZExtValue(LLVMGetOperand(call, 0));
        LLVMReplaceAllUsesWith(call, build_loop_index(lowering, LLVMGetInstructionParent(call), level));
        LLVMInstructionEraseFromParent(call);
    }
}
