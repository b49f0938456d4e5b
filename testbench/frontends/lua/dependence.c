/* A forward taint analysis of Lua's bytecode. The code is structured, so a loop or a branch is a range of it. */
#include "testbench/frontends/lua/dependence.h"

#include <stdlib.h>

#include "model/base/alloc.h"
#include "model/base/arith.h"

/* A variable is a register, an upvalue, or every table field with one constant key. */
constexpr int FIRST_UPVALUE = 256;
constexpr int FIRST_FIELD = 512;
constexpr int VARIABLE_COUNT = 768;
/* How far a value is followed beyond the loops that contain its source. */
constexpr int MAX_TRAILING_INSTRUCTIONS = 512;

constexpr int MAX_EXPRESSION_DEPTH = 6;

struct taint {
    uint64_t words[VARIABLE_COUNT / 64];
};

struct instruction_state {
    struct taint input;
    bool is_controlled; /* a tainted test decides whether it runs */
};

struct analysis {
    const struct lua_prototype *prototype;
    struct dependence_query query;
    struct code_range range;
    struct instruction_state *states; /* from `range.first` */
    bool has_changed;
    struct dependence_result result;
};

static struct lua_instruction get_instruction(const struct lua_prototype *prototype, int pc)
{
    return decode_word(prototype->code[pc]);
}

static bool is_test(enum lua_opcode op)
{
    return op >= EQ && op <= TESTSET;
}

static bool writes_register_a(enum lua_opcode op)
{
    return (op < SETTABUP && op != SETUPVAL) || (op >= NEWTABLE && op <= SHR) || (op >= UNM && op <= CONCAT) ||
           op == CALL || op == TAILCALL || op == CLOSURE || op == VARARG;
}

static bool is_in_range(struct code_range range, int pc)
{
    return pc >= range.first && pc <= range.last;
}

/* The successor of `pc` other than `pc + 1`, if it has one. */
static int get_jump_target(const struct lua_prototype *prototype, int pc)
{
    constexpr int JUMP_BIAS = (1 << 24) - 1;
    uint32_t word = prototype->code[pc];
    enum lua_opcode op = decode_word(word).op;
    int distance = (int)(word >> 15);
    if (op == JMP)
        return pc + 1 + (int)(word >> 7) - JUMP_BIAS;
    if (op == FORLOOP || op == TFORLOOP)
        return pc + 1 - distance;
    if (op == FORPREP || op == TFORPREP)
        return pc + 1 + distance + (op == FORPREP);
    return pc + 1 + (is_test(op) || op == LFALSESKIP);
}

struct code_range find_outermost_loop(const struct lua_prototype *prototype, int pc)
{
    struct code_range loop = {pc, pc};
    for (int last = pc; last < prototype->instruction_count; last++) {
        int first = get_jump_target(prototype, last);
        if (first <= pc)
            loop = (struct code_range){first < loop.first ? first : loop.first, last};
    }
    return loop;
}

/* The compiler redirects a jump to a jump, so an `if` at the end of a `while` jumps straight to the loop's start.
 * Returns the backward jump that closes the loop of the one at `pc`. */
static int find_loop_end(const struct analysis *analysis, int pc)
{
    const struct lua_prototype *prototype = analysis->prototype;
    int first = get_jump_target(prototype, pc), farthest_exit = 0;
    for (int inner = first; inner < pc; inner++)
        if (get_jump_target(prototype, inner) > farthest_exit)
            farthest_exit = get_jump_target(prototype, inner);
    for (int last = farthest_exit - 1; last > pc; last--)
        if (get_instruction(prototype, last).op == JMP && get_jump_target(prototype, last) == first &&
            !is_test(get_instruction(prototype, last - 1).op))
            return last;
    return pc;
}

/* The instructions that run or not by the test at `pc`, starting with its jump. */
static struct code_range find_controlled_range(const struct analysis *analysis, int pc)
{
    struct code_range range = {pc + 1, pc + 1};
    if (get_jump_target(analysis->prototype, pc + 1) <= pc)
        range.last = find_loop_end(analysis, pc + 1);
    for (int inner = range.first; inner <= range.last; inner++)
        if (get_jump_target(analysis->prototype, inner) - 1 > range.last)
            range.last = get_jump_target(analysis->prototype, inner) - 1;
    return range;
}

static bool can_leave_loop(const struct lua_prototype *prototype, struct code_range controlled, struct code_range loop)
{
    for (int pc = controlled.first; pc <= controlled.last && pc < loop.last; pc++)
        if (is_return(get_instruction(prototype, pc).op) || !is_in_range(loop, get_jump_target(prototype, pc)))
            return true;
    return controlled.first == loop.last;
}

static bool is_tainted(const struct taint *taint, int variable)
{
    return taint->words[variable / 64] & nw_bit((unsigned)variable);
}

static void set_taint(struct taint *taint, int variable, bool value)
{
    uint64_t bit = nw_bit((unsigned)variable);
    taint->words[variable / 64] = (taint->words[variable / 64] & ~bit) | (value ? bit : 0);
}

/* A negative `count` means all the registers from `first`. */
static bool has_tainted_register(const struct taint *taint, int first, int count)
{
    for (int index = first; index < FIRST_UPVALUE && index - first != count; index++)
        if (is_tainted(taint, index))
            return true;
    return false;
}

/* Whether `loop` assigns the result of a call to the variable that received the source's, as in
 * `local v = ld(p); while v == 0 do v = ld(p) end`. The source is then the loop's first iteration. */
static bool is_primed_by_source(const struct analysis *analysis, struct code_range loop)
{
    const struct lua_prototype *prototype = analysis->prototype;
    struct lua_instruction source = get_instruction(prototype, analysis->query.source),
                           next = get_instruction(prototype, analysis->query.source + 1);
    int variable = next.op == MOVE && next.b == source.a ? next.a : source.a;
    for (int pc = loop.first; analysis->query.source == analysis->query.member && pc < loop.last; pc++) {
        struct lua_instruction call = get_instruction(prototype, pc), move = get_instruction(prototype, pc + 1);
        if (call.op == source.op && move.op == MOVE && move.b == call.a && move.a == variable)
            return true;
    }
    return false;
}

static uint64_t get_register_bit(int index)
{
    return index < 64 ? nw_bit((unsigned)index) : 0;
}

static bool is_sum(enum lua_opcode op)
{
    return (op >= ADDI && op <= SUBK) || op == ADD || op == SUB;
}

/* The variables that a `for` loop assigns, given the instruction that prepares it or the one that closes it. */
static uint64_t get_loop_variables(struct lua_instruction instruction)
{
    if (instruction.op == FORPREP || instruction.op == FORLOOP)
        return get_register_bit(instruction.a + 3);
    bool is_generic = instruction.op == TFORPREP || instruction.op == TFORLOOP;
    return is_generic ? get_register_bit(instruction.a + 4) | get_register_bit(instruction.a + 5) : 0;
}

/* How many of its registers B and C an instruction is an affine function of. */
static int count_affine_operands(enum lua_opcode op)
{
    if ((op >= ADD && op <= MUL) || op == SHL)
        return 2;
    return op == MOVE || op == SHLI || (op >= ADDI && op <= MULK);
}

static uint64_t find_affine_sources(const struct lua_prototype *prototype, int pc, int index, int depth)
{
    uint64_t sources = get_register_bit(index);
    int writer = find_register_writer(prototype, pc, index);
    for (int later = writer + 1; later < pc; later++)
        if (get_loop_variables(get_instruction(prototype, later)) & sources && get_jump_target(prototype, later) > pc)
            return sources;
    if (writer < 0 || depth == MAX_EXPRESSION_DEPTH)
        return sources;
    struct lua_instruction instruction = get_instruction(prototype, writer);
    for (int i = 0; i < count_affine_operands(instruction.op); i++)
        sources |= find_affine_sources(prototype, writer, i ? instruction.c : instruction.b, depth + 1);
    return sources;
}

uint64_t find_address_sources(const struct lua_prototype *prototype, int pc, uint64_t arguments)
{
    struct lua_instruction instruction = get_instruction(prototype, pc);
    if (instruction.op == GETTABLE)
        return find_affine_sources(prototype, pc, instruction.c, 0);
    uint64_t sources = 0;
    for (; arguments && (instruction.op == CALL || instruction.op == TAILCALL); arguments &= arguments - 1)
        sources |= find_affine_sources(prototype, pc, instruction.a + 1 + (int)nw_find_lowest_bit(arguments), 0);
    return sources;
}

/* Whether the instruction at `pc` computes an affine function of the source's result, without register `excluded`. */
static bool is_derived_from_source(const struct analysis *analysis, int pc, int excluded, int depth)
{
    if (pc <= analysis->query.source || depth == MAX_EXPRESSION_DEPTH)
        return pc == analysis->query.source;
    struct lua_instruction instruction = get_instruction(analysis->prototype, pc);
    bool is_derived = false;
    for (int i = 0; i < count_affine_operands(instruction.op); i++) {
        int index = i ? instruction.c : instruction.b;
        if (find_affine_sources(analysis->prototype, pc, index, 0) & get_register_bit(excluded))
            return false;
        is_derived |=
            is_derived_from_source(analysis, find_register_writer(analysis->prototype, pc, index), excluded, depth + 1);
    }
    return is_derived;
}

/* Whether the instruction at `pc` adds to its register or, as in a walk along a list, sets it from the loaded value.
 * Adding the loaded value is no advance, since a flag of 0 then repeats the read. */
static bool is_advance(const struct analysis *analysis, int pc)
{
    struct lua_instruction instruction = get_instruction(analysis->prototype, pc);
    if (is_sum(instruction.op) && instruction.a == instruction.b)
        return !is_derived_from_source(analysis, pc, FIRST_UPVALUE, 0);
    return analysis->query.is_direct_read &&
           instruction.a < get_instruction(analysis->prototype, analysis->query.source).a &&
           is_derived_from_source(analysis, pc, instruction.a, 0);
}

/* Whether every iteration advances a register that the address depends on, and assigns it nowhere else. */
static bool is_scan(const struct analysis *analysis, struct code_range loop)
{
    uint64_t advancing = 0, assigned = 0;
    for (int pc = loop.first, skipped_end = 0; pc < loop.last; pc++) {
        struct lua_instruction instruction = get_instruction(analysis->prototype, pc);
        int target = get_jump_target(analysis->prototype, pc);
        if (writes_register_a(instruction.op))
            *(pc >= skipped_end && is_advance(analysis, pc) ? &advancing : &assigned) |=
                get_register_bit(instruction.a);
        target = target == loop.first ? loop.last : target;
        skipped_end = target > skipped_end && target <= loop.last ? target : skipped_end;
    }
    advancing |= get_loop_variables(get_instruction(analysis->prototype, loop.last));
    return advancing & ~assigned & analysis->query.address_sources;
}

/* Whether the test decides on a recursive call that passes on the parameters of the address unchanged. */
static bool is_recursive_poll(const struct analysis *analysis, struct code_range controlled)
{
    const struct lua_prototype *prototype = analysis->prototype;
    int call = analysis->query.recursive_call;
    bool decides_call = is_in_range(controlled, call);
    for (int pc = controlled.first; pc <= controlled.last && pc < call; pc++)
        decides_call |= is_return(get_instruction(prototype, pc).op);
    for (int parameter = 0; decides_call && parameter < prototype->parameter_count; parameter++) {
        int writer = find_register_writer(prototype, call, get_instruction(prototype, call).a + 1 + parameter);
        if (analysis->query.address_sources & get_register_bit(parameter))
            decides_call = writer >= 0 && get_instruction(prototype, writer).op == MOVE &&
                           get_instruction(prototype, writer).b == parameter;
    }
    return decides_call;
}

static void record_loop_exit(struct dependence_result *result, struct code_range loop)
{
    if (result->dependence == DEPENDENCE_LOOP_EXIT)
        loop = (struct code_range){loop.first < result->loop.first ? loop.first : result->loop.first,
                                   loop.last > result->loop.last ? loop.last : result->loop.last};
    *result = (struct dependence_result){DEPENDENCE_LOOP_EXIT, loop};
}

static void record_tainted_test(struct analysis *analysis, int pc)
{
    const struct lua_prototype *prototype = analysis->prototype;
    struct code_range controlled = find_controlled_range(analysis, pc);
    for (int inner = controlled.first; inner <= controlled.last && inner <= analysis->range.last; inner++) {
        struct instruction_state *state = &analysis->states[inner - analysis->range.first];
        state->is_controlled = true;
    }
    for (int last = pc + 1; last <= analysis->range.last; last++) {
        struct code_range loop = {get_jump_target(prototype, last), last};
        if (loop.first <= pc && (is_in_range(loop, analysis->query.member) || is_primed_by_source(analysis, loop)) &&
            find_loop_end(analysis, last) == last && can_leave_loop(prototype, controlled, loop) &&
            !is_scan(analysis, loop))
            record_loop_exit(&analysis->result, loop);
    }
    if (is_recursive_poll(analysis, controlled))
        record_loop_exit(&analysis->result, (struct code_range){0, analysis->query.recursive_call});
}

static bool has_tainted_input(const struct taint *taint, struct lua_instruction instruction)
{
    enum lua_opcode op = instruction.op;
    if (op == GETUPVAL)
        return is_tainted(taint, FIRST_UPVALUE + instruction.b);
    if (op == GETTABUP || op == GETFIELD)
        return is_tainted(taint, FIRST_FIELD + instruction.c) ||
               is_tainted(taint, (op == GETTABUP ? FIRST_UPVALUE : 0) + instruction.b);
    if (op >= SETTABUP && op <= SETFIELD)
        return !instruction.k && is_tainted(taint, instruction.c);
    if (op == GETTABLE || (op >= ADD && op <= SHR))
        return is_tainted(taint, instruction.b) || is_tainted(taint, instruction.c);
    if (op == MOVE || op == GETI || (op >= SELF && op < ADD) || (op >= UNM && op <= LEN) || op == TESTSET)
        return is_tainted(taint, instruction.b);
    if (op == SETUPVAL || op == RETURN1 || is_test(op))
        return is_tainted(taint, instruction.a) || (op >= EQ && op <= LE && is_tainted(taint, instruction.b));
    if (op == CALL || op == TAILCALL || op == CONCAT || op == SETLIST)
        return has_tainted_register(taint, instruction.a, instruction.b ? instruction.b + (op == SETLIST) : -1);
    return op == RETURN && has_tainted_register(taint, instruction.a, instruction.b - 1);
}

int find_register_writer(const struct lua_prototype *prototype, int pc, int target_register)
{
    while (pc--) {
        struct lua_instruction instruction = get_instruction(prototype, pc);
        if (writes_register_a(instruction.op) && instruction.a == target_register)
            break;
    }
    return pc;
}

static void write_outputs(struct taint *taint, struct lua_instruction instruction, bool value)
{
    enum lua_opcode op = instruction.op;
    if (op == CALL || op == TAILCALL) {
        int result_count = op == CALL && instruction.c ? instruction.c - 1 : 1;
        for (int index = instruction.a; index < FIRST_UPVALUE; index++)
            set_taint(taint, index, value && index < instruction.a + result_count);
    } else if (writes_register_a(op)) {
        int extra_count = op == LOADNIL ? instruction.b : op == SELF;
        for (int index = instruction.a; index <= instruction.a + extra_count; index++)
            set_taint(taint, index, value);
    } else if (op == SETUPVAL) {
        set_taint(taint, FIRST_UPVALUE + instruction.b, value);
    } else if (value && (op == SETTABUP || op == SETFIELD)) {
        set_taint(taint, FIRST_FIELD + instruction.b, true);
    } else if (value && (op == SETTABLE || op == SETI || op == SETLIST || op == TESTSET)) {
        set_taint(taint, instruction.a, true);
    }
}

static void propagate_taint(struct analysis *analysis, const struct taint *taint, int pc, int successor)
{
    if (!is_in_range(analysis->range, successor))
        return;
    struct taint *input = &analysis->states[successor - analysis->range.first].input;
    for (size_t i = 0; i < NW_LENGTH(taint->words); i++) {
        analysis->has_changed |= successor <= pc && taint->words[i] & ~input->words[i];
        input->words[i] |= taint->words[i];
    }
}

static void visit_instruction(struct analysis *analysis, int pc)
{
    const struct instruction_state *state = &analysis->states[pc - analysis->range.first];
    struct lua_instruction instruction = get_instruction(analysis->prototype, pc);
    struct taint taint = state->input;
    bool has_input = has_tainted_input(&taint, instruction);
    if (has_input && is_test(instruction.op))
        record_tainted_test(analysis, pc);
    if (is_return(instruction.op)) {
        if ((has_input || state->is_controlled) && !analysis->result.dependence)
            analysis->result.dependence = DEPENDENCE_RESULT;
        return;
    }
    write_outputs(&taint, instruction, has_input || state->is_controlled || pc == analysis->query.source);
    propagate_taint(analysis, &taint, pc, get_jump_target(analysis->prototype, pc));
    if (instruction.op != JMP && instruction.op != LFALSESKIP)
        propagate_taint(analysis, &taint, pc, pc + 1);
}

struct dependence_result find_dependence(const struct lua_prototype *prototype, struct dependence_query query)
{
    struct analysis analysis = {prototype, query, find_outermost_loop(prototype, query.source), .has_changed = true};
    struct code_range *range = &analysis.range;
    range->last =
        (int)nw_min((unsigned)(range->last + MAX_TRAILING_INSTRUCTIONS), (unsigned)prototype->instruction_count - 1);
    analysis.states = nw_alloc((size_t)(range->last - range->first) + 1, sizeof(*analysis.states));
    while (analysis.has_changed) {
        analysis.has_changed = false;
        for (int pc = range->first; pc <= range->last; pc++)
            visit_instruction(&analysis, pc);
    }
    free(analysis.states);
    return analysis.result;
}
