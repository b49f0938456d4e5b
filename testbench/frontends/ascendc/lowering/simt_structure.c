/* Nests a reducible control flow graph into branches, blocks and loops, with no duplicated code and no flag variables,
 * after Ramsey's "Beyond Relooper". Each basic block is emitted once, after all its predecessors but for back edges, so
 * lanes reconverge as early as they can. The targets of a loop's exits follow the loop. */
#include <stdlib.h>

#include "testbench/frontends/ascendc/lowering/simt.h"

/* Beside the number of a block, what may come next. */
enum { NEXT_NOTHING = NO_BLOCK, NEXT_RETURN = -2 };

/* Deeper branches jump instead of nesting, so that they do not fill the divergence stack. */
constexpr size_t MAX_NESTED_DEPTH = 16;

typedef NW_VEC(int) block_list;

/* An open construct. */
struct scope {
    int32_t label;
    int next;   /* where its end leads */
    int header; /* of a loop, or else NO_BLOCK */
};

struct placement {
    block_list joins; /* blocks with several predecessors, which follow this one's code */
    block_list exits; /* blocks that follow this header's loop */
    bool is_inline;   /* it is emitted at its only forward edge */
};

struct structurizer {
    struct translation *translation;
    struct flow_graph graph;
    struct placement *placements;
    NW_VEC(struct scope) scopes;
};

static void emit_tree(struct structurizer *structurizer, int block, int next);

static void assign_placements(struct structurizer *structurizer)
{
    const struct flow_graph *graph = &structurizer->graph;
    for (int block = 1; block < (int)graph->blocks.count; block++) {
        int dominator = graph->blocks.at[block].dominator, left_loop = NO_BLOCK;
        for (int loop = graph->blocks.at[dominator].loop; loop != NO_BLOCK && !loop_contains(graph, loop, block);
             loop = graph->blocks.at[loop].outer_loop)
            left_loop = loop;
        if (left_loop != NO_BLOCK)
            nw_push(&structurizer->placements[left_loop].exits, block);
        else if (graph->blocks.at[block].forward_edge_count > 1)
            nw_push(&structurizer->placements[dominator].joins, block);
        else
            structurizer->placements[block].is_inline = true;
    }
}

static void open_scope(struct structurizer *structurizer, struct simt_step step, int next, int header)
{
    step.offset = ++structurizer->translation->label_count;
    emit_step(structurizer->translation, step);
    nw_push(&structurizer->scopes, (struct scope){step.offset, next, header});
}

static void close_scope(struct structurizer *structurizer)
{
    struct scope scope = structurizer->scopes.at[--structurizer->scopes.count];
    bool is_loop = scope.header != NO_BLOCK;
    emit_step(structurizer->translation,
              (struct simt_step){is_loop ? SIMT_REPEAT : SIMT_END_IF, .mode = is_loop, .offset = scope.label});
}

/* Opens a block that ends before each of `followers`. Returns the first of them, or else `next`. */
static int open_blocks(struct structurizer *structurizer, block_list followers, int next)
{
    for (size_t i = followers.count; i--;)
        open_scope(structurizer, (struct simt_step){.op = SIMT_BLOCK}, followers.at[i], NO_BLOCK);
    return followers.count ? *followers.at : next;
}

static void emit_followers(struct structurizer *structurizer, block_list followers, int next)
{
    for (size_t i = 0; i < followers.count; i++) {
        close_scope(structurizer);
        emit_tree(structurizer, followers.at[i], i + 1 < followers.count ? followers.at[i + 1] : next);
    }
}

struct copy {
    struct field to;
    struct simt_operand from;
};

/* The copies are parallel, so a source that is also a destination is saved first. */
static void emit_phi_copies(struct translation *translation, LLVMBasicBlockRef from, LLVMBasicBlockRef to)
{
    NW_VEC(struct copy) copies = {};
    for (LLVMValueRef phi = LLVMGetFirstInstruction(to); LLVMIsAPHINode(phi); phi = LLVMGetNextInstruction(phi)) {
        unsigned edge = 0;
        while (LLVMGetIncomingBlock(phi, edge) != from)
            edge++;
        field_list variables = get_fields(translation, phi),
                   sources = get_fields(translation, LLVMGetIncomingValue(phi, edge));
        for (size_t i = 0; i < variables.count; i++)
            if (!is_same_operand(variables.at[i].operand, sources.at[i].operand))
                nw_push(&copies, (struct copy){variables.at[i], sources.at[i].operand});
    }
    NW_EACH (copy, &copies)
        for (const struct copy *earlier = copies.at; earlier < copy; earlier++)
            if (is_same_operand(earlier->to.operand, copy->from))
                copy->from = emit_binary(translation, SIMT_MOVE, copy->to.dtype, copy->from, (struct simt_operand){});
    NW_EACH (copy, &copies)
        emit_move(translation, copy->to.dtype, copy->to.operand, copy->from);
    free(copies.at);
}

static bool is_inline_edge(const struct structurizer *structurizer, int from, int to)
{
    return to > from && structurizer->placements[to].is_inline;
}

static void emit_edge(struct structurizer *structurizer, int from, int to, int next)
{
    struct translation *translation = structurizer->translation;
    LLVMBasicBlockRef from_block = structurizer->graph.blocks.at[from].basic_block;
    translation->instruction = LLVMGetBasicBlockTerminator(from_block);
    emit_phi_copies(translation, from_block, structurizer->graph.blocks.at[to].basic_block);
    if (is_inline_edge(structurizer, from, to)) {
        emit_tree(structurizer, to, next);
    } else if (to != next) {
        const struct scope *scope = &structurizer->scopes.at[structurizer->scopes.count - 1];
        while (scope->next != to && scope->header != to)
            scope--;
        emit_step(translation,
                  (struct simt_step){SIMT_EXIT, .mode = SIMT_NEGATED | (scope->header == to ? SIMT_CONTINUES : 0),
                                     .offset = scope->label});
    }
}

/* The side of a branch that is emitted as a guard before the other, or -1 for an IF with an ELSE. */
static int select_guard(const struct structurizer *structurizer, int block, const int *targets, int next)
{
    unsigned sizes[2];
    for (int side = 0; side < 2; side++) {
        bool is_inline = is_inline_edge(structurizer, block, targets[side]);
        if (!is_inline && targets[side] != next)
            return side;
        sizes[side] = is_inline ? structurizer->graph.blocks.at[targets[side]].dominated_count + 1 : 0;
    }
    return structurizer->scopes.count < MAX_NESTED_DEPTH ? -1 : sizes[1] < sizes[0];
}

static void emit_branch(struct structurizer *structurizer, int block, LLVMValueRef branch, int next)
{
    struct translation *translation = structurizer->translation;
    int targets[2];
    for (unsigned side = 0; side < 2; side++)
        targets[side] = get_block_number(&structurizer->graph, LLVMGetSuccessor(branch, side));
    int guard = select_guard(structurizer, block, targets, next), first_next = guard < 0 ? next : NEXT_NOTHING;
    struct simt_step step = {SIMT_IF, .mode = guard == 1 ? SIMT_NEGATED : 0,
                             .from = {get_field(translation, LLVMGetCondition(branch)).operand}};
    open_scope(structurizer, step, first_next, NO_BLOCK);
    emit_edge(structurizer, block, targets[guard == 1], first_next);
    if (guard < 0)
        emit_step(translation, (struct simt_step){
                                   SIMT_ELSE, .offset = structurizer->scopes.at[structurizer->scopes.count - 1].label});
    else
        close_scope(structurizer);
    emit_edge(structurizer, block, targets[guard != 1], next);
    if (guard < 0)
        close_scope(structurizer);
}

static void emit_terminator(struct structurizer *structurizer, int block, int next)
{
    struct translation *translation = structurizer->translation;
    LLVMValueRef terminator = translation->instruction;
    if (LLVMIsABranchInst(terminator) && LLVMIsConditional(terminator)) {
        emit_branch(structurizer, block, terminator, next);
    } else if (LLVMIsABranchInst(terminator)) {
        emit_edge(structurizer, block, get_block_number(&structurizer->graph, LLVMGetSuccessor(terminator, 0)), next);
    } else if (LLVMGetNumSuccessors(terminator)) {
        reject_instruction(translation, "a computed goto");
    } else {
        if (LLVMGetNumOperands(terminator))
            emit_return_value(translation, LLVMGetOperand(terminator, 0));
        if (next != NEXT_RETURN)
            emit_step(translation, (struct simt_step){.op = SIMT_RETURN});
    }
}

static void translate_instruction(struct translation *translation, LLVMValueRef instruction)
{
    translation->instruction = instruction;
    bool is_load = LLVMIsALoadInst(instruction);
    if (is_load || LLVMIsAStoreInst(instruction)) {
        bool is_volatile = LLVMGetVolatile(instruction) || LLVMGetOrdering(instruction) != LLVMAtomicOrderingNotAtomic;
        if (is_load)
            translate_load(translation, LLVMGetOperand(instruction, 0), LLVMGetAlignment(instruction),
                           is_volatile ? SIMT_HINT_BYPASS : SIMT_HINT_NONE);
        else
            translate_store(translation, LLVMGetOperand(instruction, 1), LLVMGetOperand(instruction, 0),
                            LLVMGetAlignment(instruction), is_volatile ? SIMT_HINT_WRITE_THROUGH : SIMT_HINT_NONE);
    } else if (LLVMIsACallInst(instruction)) {
        translate_call(translation);
    } else if (LLVMIsAAllocaInst(instruction)) {
        translate_alloca(translation);
    } else if (LLVMIsAGetElementPtrInst(instruction)) {
        translate_element_pointer(translation);
    } else if (!LLVMIsAPHINode(instruction) && !LLVMIsATerminatorInst(instruction)) {
        translate_arithmetic(translation);
    }
}

/* Emits `block` and all that it dominates. Lanes that reach the end of those steps go on to `next`. */
static void emit_tree(struct structurizer *structurizer, int block, int next)
{
    const struct flow_block *node = &structurizer->graph.blocks.at[block];
    struct placement placement = structurizer->placements[block];
    bool is_header = node->loop == block;
    if (is_header)
        open_scope(structurizer, (struct simt_step){.op = SIMT_LOOP}, open_blocks(structurizer, placement.exits, next),
                   block);
    structurizer->translation->loop = node->loop;
    EACH_INSTRUCTION (instruction, node->basic_block)
        translate_instruction(structurizer->translation, instruction);
    int body_next = is_header ? block : next;
    emit_terminator(structurizer, block, open_blocks(structurizer, placement.joins, body_next));
    emit_followers(structurizer, placement.joins, body_next);
    if (is_header) {
        close_scope(structurizer);
        emit_followers(structurizer, placement.exits, next);
    }
}

void translate_body(struct translation *translation)
{
    struct structurizer structurizer = {translation, .graph = analyze_flow(translation->function)};
    structurizer.placements = nw_alloc(structurizer.graph.blocks.count, sizeof(*structurizer.placements));
    assign_placements(&structurizer);
    translation->graph = &structurizer.graph;
    translation->instruction = translation->function;
    nw_push(&translation->lines, find_source_line(translation->lowering, translation->function));
    receive_arguments(translation);
    emit_tree(&structurizer, 0, NEXT_RETURN);
    translation->graph = nullptr;
}
