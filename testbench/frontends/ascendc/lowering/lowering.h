/* npuwave-lower turns the device IR of an Ascend C file into a native object that calls npuwave. It is a program of its
 * own, so that the simulator does not link LLVM. */
#pragma once

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>

#include "model/base/alloc.h"
#include "testbench/frontends/ascendc/abi.h"

#define EACH_FUNCTION(function, module) \
    for (LLVMValueRef function = LLVMGetFirstFunction(module); function; function = LLVMGetNextFunction(function))
#define EACH_BLOCK(block, function) \
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block; block = LLVMGetNextBasicBlock(block))
/* The body may delete `instruction`, and does not visit what it inserts beside it. */
#define EACH_INSTRUCTION(instruction, block)                                   \
    for (LLVMValueRef instruction = LLVMGetFirstInstruction(block), following; \
         instruction && (following = LLVMGetNextInstruction(instruction), true); instruction = following)

#define EACH_USE(use, value) for (LLVMUseRef use = LLVMGetFirstUse(value); use; use = LLVMGetNextUse(use))

typedef NW_VEC(LLVMValueRef) value_list;

/* The roles of SIMT functions, and their limits, are string attributes, which survive LLVM's passes. */
static constexpr char SIMT_KERNEL[] = "nw_simt_kernel"; /* __global__, under --enable-simt */
static constexpr char SIMT_ENTRY[] = "nw_simt_vf";
static constexpr char SIMT_CALLEE[] = "nw_simt_callee"; /* it is not inlined */
static constexpr char SIMT_EXPORT[] = "nw_simt_export"; /* another file may call it */
static constexpr char SIMT_MAX_THREADS[] = "nw_simt_max_threads";
static constexpr char SIMT_MAX_REGISTERS[] = "nw_simt_max_registers";

struct source_line {
    LLVMMetadataRef file;
    uint32_t number;
};

struct kernel {
    LLVMValueRef function, entry, location;
    char *name;
    unsigned cube_count, vector_count;
};

/* A function after optimisation. */
struct function_summary {
    LLVMValueRef function;
    uint32_t code_offset, code_bytes;
    bool uses_unit;
};

struct lowering {
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    LLVMTargetDataRef layout;
    LLVMTypeRef pointer_type, void_type, i8_type, i32_type, i64_type;
    const char *header_directory; /* npuwave's headers, whose lines no finding names */
    uint32_t architecture;
    bool is_for_cube;
    NW_VEC(struct kernel) kernels;
    NW_VEC(struct function_summary) functions;
};

/* ir.c */

[[noreturn]] void exit_with_error(const char *step, const char *message);
/* A compile error at the user's line of `value`, which is a function or an instruction. */
[[noreturn]] void exit_with_source_error(const struct lowering *lowering, LLVMValueRef value, const char *format, ...)
    NW_PRINTF(3);
const char *get_name(LLVMValueRef value);
/* The function of the headers that the user called, within which `call` is; or else its own callee. */
const char *get_called_api_name(const struct lowering *lowering, LLVMValueRef call);
/* Appends `value` unless `list` has it, and returns its index. */
uint32_t intern_value(value_list *list, LLVMValueRef value);
unsigned get_attribute_kind(const char *name);
LLVMAttributeRef get_parameter_attribute(LLVMValueRef function, unsigned index, const char *name);
/* Null unless the parameter is a struct that is passed by value. */
LLVMTypeRef get_by_value_type(LLVMValueRef function, unsigned index);
void add_call_attribute(const struct lowering *lowering, LLVMValueRef call, const char *name);
void set_role(LLVMValueRef function, const char *role, int64_t value);
void replace_instruction(LLVMValueRef instruction, LLVMValueRef value);
bool is_address_taken(LLVMValueRef function);
LLVMValueRef declare_function(const struct lowering *lowering, const char *name, LLVMTypeRef type);
LLVMValueRef make_i32(const struct lowering *lowering, uint64_t value);
LLVMValueRef make_string(const struct lowering *lowering, const char *text);
/* A private global with this initial value. */
LLVMValueRef make_global(const struct lowering *lowering, LLVMValueRef value);
/* Declares the external function `name` by the types of `arguments`, and calls it at the builder's position. */
LLVMValueRef build_call(const struct lowering *lowering, const char *name, LLVMTypeRef result_type,
                        LLVMValueRef *arguments, unsigned count);
/* A call of nw_asc_enter_call that counts no cycles yet. */
LLVMValueRef build_enter_call(const struct lowering *lowering, LLVMValueRef location, uint32_t flags);
/* False unless `instruction` calls a function whose name starts with `prefix`. */
bool is_call_to(LLVMValueRef instruction, const char *prefix);
/* What `pointer` is derived from by offsets and casts. */
LLVMValueRef find_base_object(LLVMValueRef pointer);
/* `value` is a function or an instruction. */
bool is_in_header(const struct lowering *lowering, LLVMValueRef value);
/* Of a function, or the innermost line outside the headers that led to an instruction. */
struct source_line find_source_line(const struct lowering *lowering, LLVMValueRef value);
/* An nw_asc_location as a constant; and as a new global, for the line of `value`. */
LLVMValueRef make_location_value(const struct lowering *lowering, struct source_line line);
LLVMValueRef make_location(const struct lowering *lowering, LLVMValueRef value);

/* annotations.c: finds the kernels, and rewrites what the qualifiers of Ascend C mean. Before inlining. */
void lower_annotations(struct lowering *lowering);

/* passes.c */

/* `machine` may be null. */
void run_passes(const struct lowering *lowering, LLVMTargetMachineRef machine, const char *passes);
void run_function_passes(LLVMValueRef function, const char *passes);

/* ub_arrays.c */

LLVMValueRef build_static_array(const struct lowering *lowering, LLVMValueRef location, enum space space,
                                uint64_t bytes);
void lower_global_ub_arrays(const struct lowering *lowering);

/* simt_functions.c */

/* Before any pass that changes control flow. */
void lower_simt_functions(const struct lowering *lowering);
/* Once unused code is deleted. */
void reject_native_simt_calls(const struct lowering *lowering);

/* kernels.c */
void add_kernel_entries(struct lowering *lowering);
void add_module_descriptor(const struct lowering *lowering);

/* instrument.c */

/* Once the headers are inlined, and before the optimiser can merge calls of different lines. */
void add_call_locations(const struct lowering *lowering);
/* After optimisation: routes memory accesses through npuwave, and counts scalar cycles and code bytes. */
void instrument_functions(struct lowering *lowering);

/* loop_indices.c: replaces each call of nw_asc_get_loop_index. Before the optimiser can change the loops. */
void lower_loop_indices(const struct lowering *lowering);

/* polls.c */

/* Whether control can flow from `from` to `to` without passing `barrier`, which may be null. */
bool can_reach(LLVMBasicBlockRef from, LLVMBasicBlockRef to, LLVMBasicBlockRef barrier);
/* Whether a branch that leaves a loop around `load` depends on the value that it reads. */
bool is_polling_load(LLVMValueRef load);
