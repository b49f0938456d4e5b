#include "testbench/frontends/ascendc/lowering/polls.h"

#include <stdlib.h>

#include "model/base/hash_table.h"
#include "model/protocol/isa.h"

/* Adds `item` to a set. False if it was there. */
static bool mark_visited(struct nw_hash_table **set, const void *item)
{
    *set = nw_hash_reserve(*set, 1);
    struct nw_hash_entry *entry = nw_hash_insert(*set, (uintptr_t)item, nullptr, nullptr);
    bool is_new = !entry->pointer;
    entry->pointer = item;
    return is_new;
}

static bool search_blocks(LLVMBasicBlockRef from, LLVMBasicBlockRef to, struct nw_hash_table **visited)
{
    if (from == to)
        return true;
    LLVMValueRef terminator = LLVMGetBasicBlockTerminator(from);
    for (unsigned i = mark_visited(visited, from) ? LLVMGetNumSuccessors(terminator) : 0; i--;)
        if (search_blocks(LLVMGetSuccessor(terminator, i), to, visited))
            return true;
    return false;
}

bool can_reach(LLVMBasicBlockRef from, LLVMBasicBlockRef to, LLVMBasicBlockRef barrier)
{
    struct nw_hash_table *visited = nullptr;
    if (barrier)
        mark_visited(&visited, barrier);
    bool is_reached = search_blocks(from, to, &visited);
    free(visited);
    return is_reached;
}

constexpr int MAX_EXPRESSION_DEPTH = 8;

/* A read that may be a poll. */
struct candidate {
    LLVMBasicBlockRef block;
    LLVMValueRef address; /* or null */
    LLVMValueRef load;
    struct nw_hash_table *visited; /* the values that depend on the load */
};

/* Whether `value` adds to `phi` a step that the loop of `phi` does not compute. */
static bool is_increment(LLVMValueRef value, LLVMValueRef phi)
{
    bool is_sum =
        LLVMIsAGetElementPtrInst(value) || (LLVMIsAInstruction(value) && LLVMGetInstructionOpcode(value) == LLVMAdd);
    if (!is_sum || LLVMGetOperand(value, 0) != phi)
        return false;
    LLVMValueRef step = LLVMGetOperand(value, 1);
    return !LLVMIsAInstruction(step) ||
           !can_reach(LLVMGetInstructionParent(phi), LLVMGetInstructionParent(step), nullptr);
}

static bool is_affine(LLVMValueRef value)
{
    LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
    return opcode == LLVMGetElementPtr || opcode == LLVMAdd || opcode == LLVMSub || opcode == LLVMMul ||
           opcode == LLVMShl || opcode == LLVMOr || LLVMIsACastInst(value);
}

static bool is_affine_function(LLVMValueRef value, LLVMValueRef argument, int depth)
{
    if (value == argument || !LLVMIsAInstruction(value) || depth == MAX_EXPRESSION_DEPTH)
        return value == argument;
    for (int i = 0; is_affine(value) && i < LLVMGetNumOperands(value); i++)
        if (is_affine_function(LLVMGetOperand(value, (unsigned)i), argument, depth + 1))
            return true;
    return false;
}

/* Whether `value` replaces `phi` with what `load` read, as in a walk along a list. */
static bool is_link(LLVMValueRef value, LLVMValueRef phi, LLVMValueRef load)
{
    return is_affine_function(value, load, 0) && !is_affine_function(value, phi, 0);
}

/* Whether `value` is an affine function of an induction variable that no path from `read`, short of `cut`, resets. */
static bool is_advancing(LLVMValueRef value, const struct candidate *read, LLVMBasicBlockRef cut, int depth)
{
    if (!value || !LLVMIsAInstruction(value) || depth == MAX_EXPRESSION_DEPTH)
        return false;
    if (LLVMIsAPHINode(value)) {
        bool has_increment = false;
        for (unsigned i = 0; i < LLVMCountIncoming(value); i++) {
            LLVMBasicBlockRef predecessor = LLVMGetIncomingBlock(value, i);
            if (predecessor == cut || !can_reach(read->block, predecessor, cut))
                continue;
            LLVMValueRef next = LLVMGetIncomingValue(value, i);
            if (!is_increment(next, value) && !is_link(next, value, read->load))
                return false;
            has_increment = true;
        }
        return has_increment;
    }
    for (int i = 0; is_affine(value) && i < LLVMGetNumOperands(value); i++)
        if (is_advancing(LLVMGetOperand(value, (unsigned)i), read, cut, depth + 1))
            return true;
    return false;
}

/* One way from `branch` repeats the read at its address, and another does not or only by entering its loop anew. */
static bool is_loop_exit(LLVMValueRef branch, const struct candidate *read)
{
    LLVMValueRef function = LLVMGetBasicBlockParent(read->block);
    LLVMBasicBlockRef branch_block = LLVMGetInstructionParent(branch);
    unsigned count = LLVMGetNumSuccessors(branch);
    /* Cutting each block in turn tries every loop around the read, the innermost included. */
    EACH_BLOCK (cut, function) {
        if (cut == read->block || cut == branch_block || can_reach(LLVMGetEntryBasicBlock(function), read->block, cut))
            continue; /* only a dominator of the read precedes its loop */
        unsigned repeat_count = 0;
        for (unsigned i = 0; i < count; i++)
            repeat_count += can_reach(LLVMGetSuccessor(branch, i), read->block, cut);
        if (repeat_count && repeat_count < count && !is_advancing(read->address, read, cut, 0))
            return true;
    }
    return false;
}

static bool can_return(LLVMBasicBlockRef from, LLVMBasicBlockRef barrier)
{
    EACH_BLOCK (to, LLVMGetBasicBlockParent(from))
        if (LLVMIsAReturnInst(LLVMGetBasicBlockTerminator(to)) && can_reach(from, to, barrier))
            return true;
    return false;
}

/* One way from `branch` must repeat the read and another need not, as in a loop that tests several flags in turn. */
static bool is_retry(LLVMValueRef branch, const struct candidate *read)
{
    bool must_repeat = false, may_leave = false;
    for (unsigned i = LLVMGetNumSuccessors(branch); i--;) {
        LLVMBasicBlockRef successor = LLVMGetSuccessor(branch, i);
        if (can_return(successor, read->block))
            may_leave = true;
        else
            must_repeat |= can_reach(successor, read->block, nullptr);
    }
    return must_repeat && may_leave && !is_advancing(read->address, read, nullptr, 0);
}

/* Whether the way that a branch with two successors takes decides which value `phi` has. `reached` has, for each
 * successor, the blocks that it leads to before the branch runs again. */
static bool is_selected_by_branch(LLVMValueRef phi, LLVMValueRef branch, struct nw_hash_table *reached[2])
{
    LLVMValueRef first_value = nullptr;
    unsigned first_sides = 0;
    for (unsigned i = 0; i < LLVMCountIncoming(phi); i++) {
        LLVMBasicBlockRef predecessor = LLVMGetIncomingBlock(phi, i);
        unsigned sides = 0;
        for (unsigned side = 0; side < 2; side++)
            sides |= (unsigned)(predecessor == LLVMGetInstructionParent(branch)
                                    ? LLVMGetSuccessor(branch, side) == LLVMGetInstructionParent(phi)
                                    : nw_hash_find(reached[side], (uintptr_t)predecessor, nullptr, nullptr)->pointer !=
                                          nullptr)
                     << side;
        if (sides && first_sides && sides != first_sides && LLVMGetIncomingValue(phi, i) != first_value)
            return true;
        if (!first_sides) {
            first_sides = sides;
            first_value = LLVMGetIncomingValue(phi, i);
        }
    }
    return false;
}

static bool feeds_loop_exit(LLVMValueRef value, struct candidate *read);

/* Follows what `branch` decides, such as a count of the flags that are set. */
static bool controls_loop_exit(LLVMValueRef branch, struct candidate *read)
{
    if (LLVMGetNumSuccessors(branch) != 2)
        return false;
    struct nw_hash_table *reached[2] = {};
    for (unsigned side = 0; side < 2; side++) {
        mark_visited(&reached[side], LLVMGetInstructionParent(branch));
        search_blocks(LLVMGetSuccessor(branch, side), nullptr, &reached[side]);
    }
    bool is_found = false;
    EACH_BLOCK (block, LLVMGetBasicBlockParent(read->block))
        for (LLVMValueRef phi = LLVMGetFirstInstruction(block); !is_found && LLVMIsAPHINode(phi);
             phi = LLVMGetNextInstruction(phi))
            is_found = is_selected_by_branch(phi, branch, reached) && feeds_loop_exit(phi, read);
    free(reached[0]);
    free(reached[1]);
    return is_found;
}

static bool feeds_loop_exit(LLVMValueRef value, struct candidate *read)
{
    if (!mark_visited(&read->visited, value))
        return false;
    for (LLVMUseRef use = LLVMGetFirstUse(value); use; use = LLVMGetNextUse(use)) {
        LLVMValueRef user = LLVMGetUser(use);
        if (LLVMIsATerminatorInst(user)
                ? is_loop_exit(user, read) || is_retry(user, read) || controls_loop_exit(user, read)
                : (!LLVMIsACallInst(user) || LLVMIsAIntrinsicInst(user)) && feeds_loop_exit(user, read))
            return true;
    }
    return false;
}

static bool is_on_cycle(LLVMBasicBlockRef block)
{
    LLVMValueRef terminator = LLVMGetBasicBlockTerminator(block);
    for (unsigned i = LLVMGetNumSuccessors(terminator); i--;)
        if (can_reach(LLVMGetSuccessor(terminator, i), block, nullptr))
            return true;
    return false;
}

static bool is_poll(LLVMValueRef load, struct candidate read)
{
    read.load = load;
    bool result = is_on_cycle(read.block) && feeds_loop_exit(load, &read);
    free(read.visited);
    return result;
}

/* A tensor's GetValue moves the element to a variable, and loads that. Returns the move, or null. */
static LLVMValueRef find_tensor_move(LLVMValueRef load)
{
    LLVMValueRef pointer = LLVMGetOperand(load, 0), move = LLVMIsAAllocaInst(pointer) ? load : nullptr;
    while (move && !(is_call_to(move, "nw_asc_move_bytes") && LLVMGetOperand(move, 0) == pointer))
        move = LLVMGetPreviousInstruction(move);
    return move;
}

static LLVMValueRef get_loaded_address(LLVMValueRef load)
{
    LLVMValueRef move = find_tensor_move(load);
    return move ? LLVMGetOperand(move, 1) : LLVMGetOperand(load, 0);
}

bool is_polling_load(LLVMValueRef load)
{
    return is_poll(load, (struct candidate){LLVMGetInstructionParent(load), .address = get_loaded_address(load)});
}

static bool can_invalidate(LLVMValueRef instruction)
{
    return is_call_to(instruction, "nw_issue_dcci") || is_call_to(instruction, "nw_issue_without_operands") ||
           (LLVMIsACallInst(instruction) && !LLVMIsAIntrinsicInst(instruction) && !is_call_to(instruction, "nw_"));
}

uint32_t get_poll_flags(LLVMValueRef load)
{
    if (!is_polling_load(load))
        return 0;
    LLVMBasicBlockRef load_block = LLVMGetInstructionParent(load);
    EACH_BLOCK (block, LLVMGetBasicBlockParent(load_block))
        EACH_INSTRUCTION (instruction, block)
            if (can_invalidate(instruction) && can_reach(load_block, block, nullptr) &&
                can_reach(block, load_block, nullptr))
                return NW_ASC_POLL;
    return NW_ASC_POLL | NW_ASC_NO_INVALIDATION;
}

static bool is_local_load(LLVMValueRef instruction)
{
    LLVMValueRef base = LLVMIsALoadInst(instruction) ? find_base_object(get_loaded_address(instruction)) : nullptr;
    return base &&
           (LLVMIsAIntToPtrInst(base) || LLVMIsAConstantExpr(base) || is_call_to(base, "nw_asc_get_static_array"));
}

/* The value that is stored at `offset` in `descriptor` before `call`, or null. */
static LLVMValueRef find_stored_field(LLVMValueRef call, LLVMValueRef descriptor, uint64_t offset)
{
    for (LLVMValueRef store = call; store; store = LLVMGetPreviousInstruction(store)) {
        LLVMValueRef field = LLVMIsAStoreInst(store) ? LLVMGetOperand(store, 1) : nullptr;
        if (field && LLVMIsAGetElementPtrInst(field) && LLVMGetOperand(field, 0) == descriptor &&
            LLVMIsAConstantInt(LLVMGetOperand(field, 1)) &&
            LLVMConstIntGetZExtValue(LLVMGetOperand(field, 1)) == offset)
            return LLVMGetOperand(store, 0);
    }
    return nullptr;
}

static void mark_polling_copy(const struct lowering *lowering, LLVMValueRef call, LLVMValueRef load)
{
    LLVMValueRef descriptor = LLVMGetOperand(call, LLVMGetNumArgOperands(call) - 1);
    if (!LLVMIsAAllocaInst(descriptor) ||
        !is_poll(load,
                 (struct candidate){LLVMGetInstructionParent(call),
                                    .address = find_stored_field(call, descriptor, offsetof(struct nw_copy, src))}))
        return;
    LLVMValueRef offset = make_i32(lowering, offsetof(struct nw_copy, is_poll));
    LLVMPositionBuilderBefore(lowering->builder, call);
    LLVMBuildStore(lowering->builder, LLVMConstInt(lowering->i8_type, 1, false),
                   LLVMBuildGEP2(lowering->builder, lowering->i8_type, descriptor, &offset, 1, ""));
}

static LLVMValueRef find_only_user(LLVMValueRef value)
{
    LLVMUseRef use = LLVMGetFirstUse(value);
    return use && !LLVMGetNextUse(use) ? LLVMGetUser(use) : nullptr;
}

/* Whether `operand`, which a later instruction in the block of `access` uses, is defined before `access`. */
static bool is_defined_before(LLVMValueRef operand, LLVMValueRef access)
{
    while (access && access != operand)
        access = LLVMGetNextInstruction(access);
    return !access;
}

/* The instruction that reads memory for `read`, which is a load or a call of an atomic; or null. */
static LLVMValueRef find_memory_access(LLVMValueRef read)
{
    if (!LLVMIsALoadInst(read))
        return is_call_to(read, "nw_asc_apply_atomic") ? read : nullptr;
    LLVMValueRef base = find_base_object(LLVMGetOperand(read, 0));
    return LLVMIsAAllocaInst(base) || LLVMIsAGlobalVariable(base) ? find_tensor_move(read) : read;
}

/* Gives the runtime the threshold of `read`, if it polls and one comparison is the only use of its value. */
static void mark_poll_threshold(const struct lowering *lowering, LLVMValueRef read)
{
    static const uint8_t relations[] = {[LLVMIntEQ] = IS_EQUAL,    [LLVMIntNE] = IS_LESS | IS_GREATER,
                                        [LLVMIntUGT] = IS_GREATER, [LLVMIntUGE] = IS_GREATER | IS_EQUAL,
                                        [LLVMIntULT] = IS_LESS,    [LLVMIntULE] = IS_LESS | IS_EQUAL,
                                        [LLVMIntSGT] = IS_GREATER, [LLVMIntSGE] = IS_GREATER | IS_EQUAL,
                                        [LLVMIntSLT] = IS_LESS,    [LLVMIntSLE] = IS_LESS | IS_EQUAL};
    LLVMValueRef access = find_memory_access(read), value = read, test = access ? find_only_user(read) : nullptr;
    for (; LLVMIsAExtractValueInst(test) || LLVMIsATruncInst(test) || LLVMIsAZExtInst(test) || LLVMIsASExtInst(test);
         test = find_only_user(value))
        value = test;
    if (!LLVMIsAICmpInst(test) || LLVMGetInstructionParent(test) != LLVMGetInstructionParent(read) ||
        LLVMGetTypeKind(LLVMTypeOf(value)) != LLVMIntegerTypeKind || LLVMGetIntTypeWidth(LLVMTypeOf(value)) < 32 ||
        LLVMGetIntTypeWidth(LLVMTypeOf(value)) > 64)
        return;
    bool is_left = LLVMGetOperand(test, 0) == value;
    LLVMValueRef operand = LLVMGetOperand(test, is_left);
    if (!is_defined_before(operand, access) || !is_polling_load(read))
        return;
    LLVMPositionBuilderBefore(lowering->builder, access);
    LLVMValueRef arguments[] = {make_i32(lowering, relations[LLVMGetICmpPredicate(test)]), make_i32(lowering, is_left),
                                LLVMBuildZExtOrBitCast(lowering->builder, operand, lowering->i64_type, "")};
    build_call(lowering, "nw_asc_set_poll_threshold", lowering->void_type, arguments, NW_LENGTH(arguments));
}

void mark_polling_copies(const struct lowering *lowering, LLVMValueRef function)
{
    NW_VEC(LLVMValueRef) loads = {};
    EACH_BLOCK (block, function)
        EACH_INSTRUCTION (instruction, block)
            if (is_local_load(instruction) && is_polling_load(instruction))
                nw_push(&loads, instruction);
    EACH_BLOCK (block, function)
        EACH_INSTRUCTION (instruction, block)
            for (size_t i = 0; i < loads.count && is_call_to(instruction, "nw_issue_copy"); i++)
                mark_polling_copy(lowering, instruction, loads.at[i]);
    free(loads.at);
    EACH_BLOCK (block, function)
        EACH_INSTRUCTION (instruction, block)
            mark_poll_threshold(lowering, instruction);
}
