/* The lowering of SIMT functions to warp instructions, shared by the files simt_*.c.
 *
 * An integer of any width is kept sign-extended, but an i1 is 0 or 1. Every write is masked, so each lane's registers
 * behave as those of a thread of its own. */
#pragma once

#include <string.h>

#include "model/base/hash_table.h"
#include "testbench/frontends/ascendc/lowering/lowering.h"
#include "testbench/frontends/ascendc/thread_code.h"

constexpr unsigned PARAMETER_ALIGNMENT = 32; /* that of the widest short vector */

/* A scalar of an LLVM value. `offset` is its position in that value's memory, in bits. */
struct field {
    struct simt_operand operand;
    enum dtype dtype;
    uint32_t offset, bits;
};

typedef NW_VEC(struct field) field_list;

/* An argument of an entry, or the location of a static array, at `offset` in the parameter block. */
struct parameter {
    LLVMValueRef source;
    uint32_t offset, array_bytes;
};

struct local_array {
    LLVMValueRef alloca;
    uint64_t end; /* in the stack frame */
};

struct translation {
    const struct lowering *lowering;
    LLVMValueRef function;
    LLVMValueRef instruction; /* that is being translated */
    const struct flow_graph *graph;
    int loop; /* the header of the innermost one around it */
    bool is_entry;
    struct thread_code_header header;
    struct nw_hash_table *fields; /* a field_list for each LLVM value so far */
    NW_VEC(struct simt_step) steps;
    NW_VEC(struct simt_value) values;
    NW_VEC(struct simt_scalar_source) scalars;
    NW_VEC(struct parameter) parameters;
    NW_VEC(struct local_array) arrays;
    NW_VEC(struct source_line) lines;
    value_list constants, callees, constant_globals;
    int32_t label_count;
};

static inline bool is_same_operand(struct simt_operand a, struct simt_operand b)
{
    return a.file == b.file && a.number == b.number;
}

/* Whether `instruction` calls a function whose name, which may be mangled, contains `name`. */
static inline bool is_intrinsic_call(LLVMValueRef instruction, const char *name)
{
    return LLVMIsACallInst(instruction) && strstr(get_name(LLVMGetCalledValue(instruction)), name);
}

/* simt_values.c */

[[noreturn]] void reject_instruction(const struct translation *translation, const char *feature);
/* The fields of `type`, with no operands. */
field_list list_fields(const struct translation *translation, LLVMTypeRef type);
/* Those of a constant or a phi, or of a value that has been translated. */
field_list get_fields(struct translation *translation, LLVMValueRef value);
/* Null for an instruction that has not been translated. */
const field_list *find_fields(const struct translation *translation, LLVMValueRef value);
void set_fields(struct translation *translation, LLVMValueRef value, field_list fields);
/* The same for a value of one field. */
struct field get_field(struct translation *translation, LLVMValueRef value);
void set_operand(struct translation *translation, LLVMValueRef value, struct simt_operand operand);
struct simt_operand get_source(struct translation *translation, unsigned operand_index);

enum dtype get_integer_dtype(unsigned bits);
struct simt_operand make_constant(struct translation *translation, int64_t bits);
struct simt_operand make_scalar(struct translation *translation, struct simt_scalar_source source);
struct simt_operand make_variable(struct translation *translation, enum dtype dtype);
void emit_step(struct translation *translation, struct simt_step step);
/* Emits `step` with a new result. */
struct simt_operand emit_value(struct translation *translation, struct simt_step step);
struct simt_operand emit_binary(struct translation *translation, enum simt_op op, enum dtype dtype,
                                struct simt_operand a, struct simt_operand b);
void emit_move(struct translation *translation, enum dtype dtype, struct simt_operand to, struct simt_operand from);
/* Restores the representation of an integer whose width is not that of its dtype. */
struct simt_operand emit_wrap(struct translation *translation, struct field field);
/* The bits of `sources` that `result` overlaps, as its type. */
struct simt_operand emit_repack(struct translation *translation, field_list sources, struct field result);

/* simt_arithmetic.c: translates the current instruction, unless it is an access, a call or a terminator. */
void translate_arithmetic(struct translation *translation);
struct simt_operand emit_comparison(struct translation *translation, LLVMIntPredicate predicate, struct field a,
                                    struct field b);
struct simt_operand emit_zero_extension(struct translation *translation, struct field field, enum dtype dtype);
/* The same for a call of the maths library. False if there is no function `name`. */
bool translate_math(struct translation *translation, const char *name, size_t length, unsigned operand_count);

/* simt_frames.c */
void translate_alloca(struct translation *translation);

/* simt_accesses.c */

void translate_element_pointer(struct translation *translation);
/* `alignment` 0 is the size of the value. */
void translate_load(struct translation *translation, LLVMValueRef pointer, unsigned alignment,
                    enum simt_cache_hint hint);
void translate_store(struct translation *translation, LLVMValueRef pointer, LLVMValueRef value, unsigned alignment,
                     enum simt_cache_hint hint);
void translate_atomic(struct translation *translation, uint8_t operation, enum dtype dtype);
void translate_bulk_access(struct translation *translation);

/* simt_calls.c */

void translate_call(struct translation *translation);
void receive_arguments(struct translation *translation);
void emit_return_value(struct translation *translation, LLVMValueRef value);

/* simt_flow_graph.c */

constexpr int NO_BLOCK = -1;

/* Blocks are numbered in reverse postorder. */
struct flow_block {
    LLVMBasicBlockRef basic_block;
    NW_VEC(int) predecessors;
    int dominator;
    int loop, outer_loop; /* the header of its innermost loop; for a header, that of the loop around its own */
    unsigned forward_edge_count, dominated_count;
};

struct flow_graph {
    NW_VEC(struct flow_block) blocks;
    struct nw_hash_table *numbers;
};

struct flow_graph analyze_flow(LLVMValueRef function);
bool is_reducible(LLVMValueRef function);
int get_block_number(const struct flow_graph *graph, LLVMBasicBlockRef block);
bool loop_contains(const struct flow_graph *graph, int header, int block);
bool is_defined_in_loop(const struct flow_graph *graph, int header, LLVMValueRef value);

/* simt_structure.c: translates the whole function. Until simplify_steps, the `offset` of a branch is a label. */
void translate_body(struct translation *translation);

/* simt_cleanup.c */
void simplify_steps(struct translation *translation);

/* simt_expansion.c: rewrites of the IR. */

/* Before optimisation. */
void expand_indirect_calls(const struct lowering *lowering, LLVMValueRef function);
void prepare_function(const struct lowering *lowering, LLVMValueRef function);
/* After it: replaces LLVM's integer intrinsics with plain arithmetic. */
void expand_intrinsics(const struct lowering *lowering, LLVMValueRef function);

/* simt_descriptors.c */

/* The thread_code of `function`, which is only declared until emit_descriptor. */
LLVMValueRef get_descriptor(const struct lowering *lowering, LLVMValueRef function);
void emit_descriptor(struct translation *translation, bool is_exported);
/* Gives `function` a native body that does nothing, and puts the builder before its end. */
void clear_body(const struct lowering *lowering, LLVMValueRef function);
/* Gives an entry a native body that forks it. */
void replace_body_with_fork(const struct translation *translation);
