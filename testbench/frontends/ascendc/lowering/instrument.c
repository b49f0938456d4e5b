/* Makes device code report its lines, its memory accesses and its scalar work. */
#include "model/base/arith.h"
#include "testbench/frontends/ascendc/lowering/polls.h"

constexpr uint32_t INSTRUCTION_BYTES = 4;
/* Assumed: the scalar pipe runs one instruction a cycle, and divides by iteration. */
constexpr uint32_t DIVISION_CYCLES = 12;

enum enter_operand { ENTER_LOCATION, ENTER_FLAGS, ENTER_CYCLES, ENTER_CODE_OFFSET };

void add_call_locations(const struct lowering *lowering)
{
    EACH_FUNCTION (function, lowering->module)
        EACH_BLOCK (block, function)
            EACH_INSTRUCTION (instruction, block)
                if (is_call_to(instruction, "nw_asc_enter_call") &&
                    LLVMIsNull(LLVMGetOperand(instruction, ENTER_LOCATION)))
                    LLVMSetOperand(instruction, ENTER_LOCATION, make_location(lowering, instruction));
}

/* Whether `pointer` is known to lie in the core's stack or in the program's own data. */
static bool is_native_pointer(LLVMValueRef pointer)
{
    LLVMValueRef base = find_base_object(pointer);
    return LLVMIsAAllocaInst(base) || LLVMIsAGlobalVariable(base);
}

static uint32_t get_pointer_flags(LLVMValueRef pointer)
{
    LLVMValueRef base = find_base_object(pointer);
    bool is_from_integer = LLVMIsAIntToPtrInst(base) || (LLVMIsAConstant(base) && !LLVMIsAGlobalValue(base));
    return NW_ASC_ACCESS | (is_from_integer ? NW_ASC_OFFSET : 0);
}

/* Before `access`, calls `name` with `dst`, `source` and `bytes`. */
static void build_access(const struct lowering *lowering, LLVMValueRef access, const char *name, LLVMValueRef dst,
                         LLVMValueRef source, LLVMValueRef bytes, uint32_t flags)
{
    bool is_single = !LLVMIsACallInst(access);
    uint64_t min_width = is_single ? nw_min(LLVMGetAlignment(access), LLVMConstIntGetZExtValue(bytes)) : 1;
    LLVMValueRef arguments[] = {dst, source, LLVMBuildZExtOrBitCast(lowering->builder, bytes, lowering->i64_type, ""),
                                make_i32(lowering, min_width)};
    build_enter_call(lowering, make_location(lowering, access), flags);
    build_call(lowering, name, lowering->void_type, arguments, NW_LENGTH(arguments));
}

/* A load or store goes through a variable on the stack, which npuwave copies from or to the pointer. */
static void route_load_or_store(const struct lowering *lowering, LLVMValueRef function, LLVMValueRef access)
{
    bool is_load = LLVMIsALoadInst(access);
    LLVMValueRef pointer = LLVMGetOperand(access, !is_load);
    if (is_native_pointer(pointer))
        return;
    LLVMTypeRef type = LLVMTypeOf(is_load ? access : LLVMGetOperand(access, 0));
    LLVMValueRef bytes = LLVMConstInt(lowering->i64_type, LLVMStoreSizeOfType(lowering->layout, type), false);
    uint32_t flags = get_pointer_flags(pointer) | (is_load ? get_poll_flags(access) : 0);
    LLVMPositionBuilderBefore(lowering->builder, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function)));
    LLVMValueRef variable = LLVMBuildAlloca(lowering->builder, type, "");
    LLVMSetAlignment(variable, (unsigned)nw_max(LLVMGetAlignment(variable), LLVMGetAlignment(access)));
    LLVMSetOperand(access, !is_load, variable);
    LLVMPositionBuilderBefore(lowering->builder, is_load ? access : LLVMGetNextInstruction(access));
    build_access(lowering, access, "nw_asc_move_bytes", is_load ? variable : pointer, is_load ? pointer : variable,
                 bytes, flags);
}

static void route_bulk_access(const struct lowering *lowering, LLVMValueRef call)
{
    bool is_set = LLVMIsAMemSetInst(call);
    LLVMValueRef dst = LLVMGetOperand(call, 0), source = LLVMGetOperand(call, 1);
    if (is_native_pointer(dst) && (is_set || is_native_pointer(source)))
        return;
    LLVMPositionBuilderBefore(lowering->builder, call);
    build_access(lowering, call, is_set ? "nw_asc_set_bytes" : "nw_asc_move_bytes", dst, source,
                 LLVMGetOperand(call, 2), get_pointer_flags(dst) | (is_set ? 0 : get_pointer_flags(source)));
    LLVMInstructionEraseFromParent(call);
}

/* A tensor's GetValue calls nw_asc_move_bytes itself, and then loads the result from its variable. */
static void mark_tensor_poll(const struct lowering *lowering, LLVMValueRef move)
{
    LLVMValueRef enter = move, load = move;
    while (enter && !is_call_to(enter, "nw_asc_enter_call"))
        enter = LLVMGetPreviousInstruction(enter);
    while (load && !(LLVMIsALoadInst(load) && LLVMGetOperand(load, 0) == LLVMGetOperand(move, 0)))
        load = LLVMGetNextInstruction(load);
    uint32_t flags = enter && load ? get_poll_flags(load) : 0;
    if (flags) {
        LLVMPositionBuilderBefore(lowering->builder, enter);
        LLVMSetOperand(
            enter, ENTER_FLAGS,
            LLVMBuildOr(lowering->builder, LLVMGetOperand(enter, ENTER_FLAGS), make_i32(lowering, flags), ""));
    }
}

/* Of the chip's scalar pipe. Filling in a descriptor for the runtime is no work of the chip's, and neither is a call
 * of npuwave, which issues its own instructions. */
static uint32_t estimate_cycles(const struct lowering *lowering, LLVMValueRef instruction)
{
    switch (LLVMGetInstructionOpcode(instruction)) {
    case LLVMAlloca:
    case LLVMPHI:
    case LLVMBitCast:
    case LLVMAddrSpaceCast:
    case LLVMIntToPtr:
    case LLVMPtrToInt:
    case LLVMTrunc:
    case LLVMZExt:
    case LLVMFreeze:
    case LLVMExtractValue:
    case LLVMInsertValue:
    case LLVMUnreachable:
        return 0;
    case LLVMGetElementPtr:
        return !LLVMIsAConstant(LLVMGetOperand(instruction, (unsigned)LLVMGetNumOperands(instruction) - 1));
    case LLVMBr:
        return LLVMIsConditional(instruction);
    case LLVMLoad:
    case LLVMStore:
        return !is_in_header(lowering, instruction);
    case LLVMCall:
        return !(is_call_to(instruction, "nw_") || is_call_to(instruction, "llvm.lifetime.") ||
                 is_call_to(instruction, "llvm.assume") || is_call_to(instruction, "llvm.experimental.") ||
                 (LLVMIsAMemIntrinsic(instruction) && is_in_header(lowering, instruction)));
    case LLVMUDiv:
    case LLVMSDiv:
    case LLVMURem:
    case LLVMSRem:
        return LLVMIsAConstant(LLVMGetOperand(instruction, 1)) ? 2 : DIVISION_CYCLES;
    case LLVMFDiv:
        return DIVISION_CYCLES;
    default:
        return 1;
    }
}

static void count_block(const struct lowering *lowering, LLVMBasicBlockRef block, struct function_summary *summary)
{
    uint32_t cycles = 0, unit = lowering->is_for_cube ? NW_ASC_CUBE : NW_ASC_VECTOR;
    EACH_INSTRUCTION (instruction, block) {
        uint32_t cost = estimate_cycles(lowering, instruction);
        bool is_enter = is_call_to(instruction, "nw_asc_enter_call");
        if (is_enter) {
            LLVMValueRef flags = LLVMGetOperand(instruction, ENTER_FLAGS);
            summary->uses_unit |= LLVMIsAConstantInt(flags) && LLVMConstIntGetZExtValue(flags) & unit;
            LLVMSetOperand(instruction, ENTER_CYCLES, make_i32(lowering, cycles));
            LLVMSetOperand(instruction, ENTER_CODE_OFFSET,
                           make_i32(lowering, summary->code_offset + summary->code_bytes));
            cycles = 0;
        }
        cycles += cost;
        summary->code_bytes += cost || is_enter ? INSTRUCTION_BYTES : 0;
    }
    /* Even an empty loop must let time pass. */
    LLVMValueRef terminator = LLVMGetBasicBlockTerminator(block);
    cycles += !cycles && LLVMGetNumSuccessors(terminator) == 1 && LLVMGetSuccessor(terminator, 0) == block;
    if (cycles) {
        LLVMPositionBuilderBefore(lowering->builder, terminator);
        build_call(lowering, "nw_asc_count_cycles", lowering->void_type, &(LLVMValueRef){make_i32(lowering, cycles)},
                   1);
    }
}

static void route_accesses(const struct lowering *lowering, LLVMValueRef function, LLVMBasicBlockRef block)
{
    EACH_INSTRUCTION (instruction, block) {
        if (LLVMIsALoadInst(instruction) || LLVMIsAStoreInst(instruction))
            route_load_or_store(lowering, function, instruction);
        else if (LLVMIsAMemIntrinsic(instruction))
            route_bulk_access(lowering, instruction);
        else if (is_call_to(instruction, "nw_asc_move_bytes"))
            mark_tensor_poll(lowering, instruction);
    }
}

void instrument_functions(struct lowering *lowering)
{
    uint32_t code_offset = 0;
    EACH_FUNCTION (function, lowering->module) {
        if (LLVMIsDeclaration(function))
            continue;
        mark_polling_copies(lowering, function);
        struct function_summary summary = {.function = function, .code_offset = code_offset};
        bool is_entry = LLVMGetLinkage(function) == LLVMExternalLinkage; /* it only unpacks arguments */
        for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block && !is_entry;
             block = LLVMGetNextBasicBlock(block)) {
            route_accesses(lowering, function, block);
            count_block(lowering, block, &summary);
        }
        code_offset += summary.code_bytes;
        nw_push(&lowering->functions, summary);
    }
}
