/* Finds the SIMT functions, inlines and optimises them, and replaces them with warp instructions. */
#include <stdlib.h>
#include <string.h>

#include "testbench/frontends/ascendc/lowering/simt.h"

/* Published. */
constexpr uint32_t DEFAULT_MAX_THREADS = 1024;
constexpr uint32_t MAX_THREADS = 2048;
constexpr uint32_t CORE_REGISTER_COUNT = 32768;
constexpr uint32_t MIN_THREAD_REGISTERS = 16;
constexpr uint32_t MAX_THREAD_REGISTERS = 127;

/* Unlike the default pipeline, this threads no jumps, which would delay reconvergence, and widens no loop counter. It
 * unrolls only loops of constant length and those with a pragma, so that local arrays can become registers. */
static constexpr char PASSES[] =
    "sroa,lower-expect,lower-constant-intrinsics,early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>,"
    "simplifycfg,reassociate,loop-mssa(loop-rotate,licm),simplifycfg,instcombine<no-verify-fixpoint>,"
    "loop-unroll<O3;no-peeling>,sroa,gvn<no-pre;no-load-pre>,sccp,instcombine<no-verify-fixpoint>,simplifycfg,sroa,"
    "dse,loop-mssa(licm),adce,simplifycfg,instcombine<no-verify-fixpoint>,"
    "scalarizer,load-store-vectorizer,dce,lower-switch,unreachableblockelim";
/* Alone, the second breaks the phis of a cycle that a conditional branch enters on both sides. */
static constexpr char REDUCING_PASSES[] = "break-crit-edges,fix-irreducible";

static bool has_role(LLVMValueRef function, const char *role)
{
    return LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, role, (unsigned)strlen(role));
}

static bool is_entry(LLVMValueRef function)
{
    return has_role(function, SIMT_KERNEL) || has_role(function, SIMT_ENTRY);
}

static bool is_simt_function(LLVMValueRef function)
{
    return !LLVMIsDeclaration(function) && (is_entry(function) || has_role(function, SIMT_CALLEE));
}

static bool can_call(LLVMValueRef caller, LLVMValueRef function, value_list *visited)
{
    size_t count = visited->count;
    if (intern_value(visited, caller) < count)
        return false;
    EACH_BLOCK (block, caller)
        EACH_INSTRUCTION (call, block)
            if (LLVMIsACallInst(call) && LLVMIsAFunction(LLVMGetCalledValue(call)) &&
                (LLVMGetCalledValue(call) == function || can_call(LLVMGetCalledValue(call), function, visited)))
                return true;
    return false;
}

static bool can_inline(LLVMValueRef function)
{
    value_list visited = {};
    bool is_recursive = can_call(function, function, &visited);
    free((void *)visited.at);
    return !is_recursive &&
           !LLVMGetEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, get_attribute_kind("noinline"));
}

static bool has_call_attribute(LLVMValueRef call, const char *name)
{
    return LLVMGetCallSiteEnumAttribute(call, LLVMAttributeFunctionIndex, get_attribute_kind(name));
}

/* Marks each call for inlining, or else its callee as SIMT code. Returns whether there was any. */
static bool mark_calls(const struct lowering *lowering, LLVMValueRef function)
{
    bool has_marked = false;
    expand_indirect_calls(lowering, function);
    EACH_BLOCK (block, function) {
        EACH_INSTRUCTION (call, block) {
            LLVMValueRef callee = LLVMIsACallInst(call) ? LLVMIsAFunction(LLVMGetCalledValue(call)) : nullptr;
            if (!callee || LLVMIsDeclaration(callee))
                continue;
            if (is_entry(callee))
                exit_with_source_error(lowering, call,
                                       "SIMT code cannot call a __simt_vf__ function; declare it __simt_callee__");
            if (!has_call_attribute(call, "alwaysinline") && !has_call_attribute(call, "noinline") &&
                can_inline(callee))
                add_call_attribute(lowering, call, "alwaysinline");
            else if (!has_role(callee, SIMT_CALLEE))
                set_role(callee, SIMT_CALLEE, 0);
            else
                continue;
            has_marked = true;
        }
    }
    return has_marked;
}

static void inline_calls(const struct lowering *lowering)
{
    for (bool has_marked = true; has_marked;) {
        run_passes(lowering, nullptr, "function(sroa),always-inline,function(sroa),globaldce");
        has_marked = false;
        EACH_FUNCTION (function, lowering->module)
            has_marked |= is_simt_function(function) && mark_calls(lowering, function);
    }
}

/* 0 if `function` does not have `role`. */
static uint32_t get_role_value(const struct lowering *lowering, LLVMValueRef function, const char *role,
                               const char *macro, uint32_t max)
{
    LLVMAttributeRef attribute =
        LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, role, (unsigned)strlen(role));
    if (!attribute)
        return 0;
    long long value = strtoll(LLVMGetStringAttributeValue(attribute, &(unsigned){}), nullptr, 10);
    if (value < 1 || value > max)
        exit_with_source_error(lowering, function, "%s is %lld, but must be from 1 to %u", macro, value, max);
    return (uint32_t)value;
}

static void set_limits(const struct lowering *lowering, LLVMValueRef function, struct thread_code_header *header)
{
    uint32_t threads = get_role_value(lowering, function, SIMT_MAX_THREADS, "__launch_bounds__", MAX_THREADS);
    uint32_t registers =
        get_role_value(lowering, function, SIMT_MAX_REGISTERS, "__maxnreg__", MAX_THREAD_REGISTERS + 1);
    if (threads && registers)
        exit_with_source_error(lowering, function, "a function cannot have both __launch_bounds__ and __maxnreg__");
    header->max_threads = threads ? threads : DEFAULT_MAX_THREADS;
    uint32_t limit = MIN_THREAD_REGISTERS;
    while (limit <= MAX_THREAD_REGISTERS &&
           (registers ? limit < registers : 2 * limit * header->max_threads <= CORE_REGISTER_COUNT))
        limit *= 2;
    header->register_limit = (uint32_t)nw_min(limit, MAX_THREAD_REGISTERS);
    header->max_threads = registers ? CORE_REGISTER_COUNT / limit : header->max_threads;
}

static LLVMValueRef find_call(LLVMValueRef function, const char *name)
{
    EACH_BLOCK (block, function)
        EACH_INSTRUCTION (instruction, block)
            if (is_intrinsic_call(instruction, name))
                return instruction;
    return nullptr;
}

static void lower_function(const struct lowering *lowering, LLVMValueRef function)
{
    struct translation translation = {lowering, function, .is_entry = is_entry(function)};
    translation.header.is_kernel = has_role(function, SIMT_KERNEL);
    translation.header.frame_alignment = SIMT_STACK_WORD_BYTES;
    if (lowering->architecture != 3510)
        exit_with_source_error(lowering, function, "SIMT code needs an Ascend 950, and dav-%u has none",
                               lowering->architecture);
    set_limits(lowering, function, &translation.header);
    prepare_function(lowering, function);
    run_function_passes(function, PASSES);
    if (!is_reducible(function))
        run_function_passes(function, REDUCING_PASSES);
    expand_intrinsics(lowering, function);
    translate_body(&translation);
    simplify_steps(&translation);
    emit_descriptor(&translation, has_role(function, SIMT_EXPORT));
    if (translation.is_entry)
        replace_body_with_fork(&translation);
}

static bool has_native_caller(LLVMValueRef function)
{
    EACH_USE(use, function)
    {
        LLVMValueRef user = LLVMGetUser(use);
        if (LLVMIsACallInst(user) && !has_role(LLVMGetBasicBlockParent(LLVMGetInstructionParent(user)), SIMT_CALLEE))
            return true;
    }
    return false;
}

void lower_simt_functions(const struct lowering *lowering)
{
    bool has_simt_code = false;
    EACH_FUNCTION (function, lowering->module) {
        has_simt_code |= is_simt_function(function);
        if (has_role(function, SIMT_EXPORT))
            LLVMSetLinkage(function, LLVMExternalLinkage);
        if (is_entry(function))
            LLVMRemoveEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, get_attribute_kind("alwaysinline"));
    }
    if (has_simt_code) {
        run_passes(lowering, nullptr, "globaldce");
        inline_calls(lowering);
    }
    EACH_FUNCTION (function, lowering->module) {
        if (has_role(function, SIMT_EXPORT))
            LLVMSetLinkage(function, LLVMInternalLinkage);
        /* Only an entry can have static arrays, so a function with one serves only where it is inlined. */
        if (is_simt_function(function) &&
            (is_entry(function) || LLVMGetFirstUse(function) || !find_call(function, "nw_asc_get_static_array")))
            lower_function(lowering, function);
    }
    LLVMValueRef query = LLVMGetNamedFunction(lowering->module, "nw_simt_is_thread");
    while (query && LLVMGetFirstUse(query)) {
        LLVMValueRef call = LLVMGetUser(LLVMGetFirstUse(query));
        replace_instruction(call, LLVMConstNull(LLVMTypeOf(call)));
    }
    /* Threads compare the native addresses of functions, whose bodies must then link. */
    EACH_FUNCTION (function, lowering->module)
        if (has_role(function, SIMT_CALLEE) && is_address_taken(function) && find_call(function, "nw_simt_") &&
            !has_native_caller(function))
            clear_body(lowering, function);
}

void reject_native_simt_calls(const struct lowering *lowering)
{
    EACH_FUNCTION (function, lowering->module) {
        LLVMValueRef call = find_call(function, "nw_simt_");
        if (call)
            exit_with_source_error(lowering, call,
                                   "%s is only for SIMT code: a __simt_vf__ function, or a file under --enable-simt",
                                   get_called_api_name(lowering, call));
    }
}
