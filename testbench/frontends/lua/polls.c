/* The read may be in a helper and the loop in its caller, so each frame is examined, from the innermost. */
#include "testbench/frontends/lua/polls.h"

#include <string.h>

#include "model/base/hash_table.h"
#include "testbench/frontends/lua/call_frames.h"
#include "testbench/frontends/lua/instructions.h"

constexpr int MAX_FRAMES = 64;
constexpr int STACK_SLOTS = 64; /* that the analysis of a frame may need */

/* The result for one frame. It is cached as the value of a hash table entry. */
union frame_analysis {
    struct {
        uint64_t is_valid : 1, dependence : 2;
        uint64_t can_invalidate : 1;      /* false until that is known */
        uint64_t address_parameters : 12; /* a bit for each that the address is an affine function of */
        uint64_t loop_first : 24, loop_last : 24;
    };
    uint64_t value;
};

/* In `fetch(); while ld(p) == 0 do fetch() end`, the first call is the loop's first iteration. Returns the nearby
 * repetition of the frame's call, or else that call. */
static int find_repeated_call(const struct lua_frame *frame)
{
    constexpr int MAX_DISTANCE = 64;
    const struct lua_prototype *prototype = frame->prototype;
    int first = find_register_writer(prototype, frame->pc, decode_word(prototype->code[frame->pc]).a);
    for (int distance = frame->pc - first + 1;
         first >= 0 && distance < MAX_DISTANCE && frame->pc + distance < prototype->instruction_count; distance++)
        if (!memcmp(&prototype->code[first], &prototype->code[first + distance],
                    (size_t)(frame->pc - first + 1) * sizeof(*prototype->code)))
            return frame->pc + distance;
    return frame->pc;
}

static struct dependence_result find_polling_loop(const struct lua_frame *frame, struct dependence_query query)
{
    struct code_range loop = query.recursive_call < 0 ? find_outermost_loop(frame->prototype, query.member)
                                                      : (struct code_range){0, query.recursive_call};
    for (query.source = loop.first; query.source <= loop.last; query.source++)
        if (can_load_on_chip(frame, query.source) &&
            find_dependence(frame->prototype, query).dependence == DEPENDENCE_LOOP_EXIT)
            return (struct dependence_result){DEPENDENCE_LOOP_EXIT, loop};
    return (struct dependence_result){.dependence = DEPENDENCE_RESULT}; /* a caller's loop may repeat it */
}

static union frame_analysis analyze_frame(const struct lua_frame *frame, bool is_copy, bool is_innermost,
                                          uint64_t address_arguments)
{
    const struct lua_prototype *prototype = frame->prototype;
    luaL_checkstack(frame->lua, STACK_SLOTS, nullptr);
    struct dependence_query query = {frame->pc, frame->pc, find_recursive_call(frame),
                                     find_address_sources(prototype, frame->pc, address_arguments),
                                     is_innermost && !is_copy};
    struct dependence_result result = is_copy ? find_polling_loop(frame, query) : find_dependence(prototype, query);
    if (is_copy && result.dependence != DEPENDENCE_LOOP_EXIT) {
        query.member = find_repeated_call(frame);
        result = find_polling_loop(frame, query);
    }
    return (union frame_analysis){.is_valid = true,
                                  .dependence = result.dependence & 3,
                                  .address_parameters =
                                      query.address_sources % nw_bit(nw_min(prototype->parameter_count, 12)) & 0xfff,
                                  .loop_first = (unsigned)result.loop.first & 0xffffff,
                                  .loop_last = (unsigned)result.loop.last & 0xffffff};
}

/* The cache is by the address of the frame's instruction, as the sandbox keeps all code alive. */
static struct nw_hash_entry *get_analysis(const struct lua_frame *frame, bool is_copy, bool is_innermost,
                                          uint64_t address_arguments)
{
    struct nw_hash_table **table = &get_scenario(frame->lua)->dependences;
    uint64_t key = ((uintptr_t)&frame->prototype->code[frame->pc] + is_copy + 2U * is_innermost) ^ address_arguments
                                                                                                       << 52;
    struct nw_hash_entry *entry = *table ? nw_hash_find(*table, key, nullptr, nullptr) : nullptr;
    if (entry && entry->value)
        return entry;
    union frame_analysis analysis = analyze_frame(frame, is_copy, is_innermost, address_arguments);
    *table = nw_hash_reserve(*table, 1);
    entry = nw_hash_insert(*table, key, nullptr, nullptr);
    entry->value = analysis.value;
    return entry;
}

/* `value_frame` is the first that does more with the loaded value than return it. A loop that has no invalidation is
 * examined each time, as its helpers may be arguments. It is examined only if `loop->lacks_invalidation` is set. */
static void describe_loop(const struct lua_frame *frame, struct nw_hash_entry *entry, struct call_frame *value_frame,
                          struct poll_loop *loop)
{
    union frame_analysis analysis = {.value = entry->value};
    luaL_checkstack(frame->lua, STACK_SLOTS, nullptr);
    if (!analysis.can_invalidate && loop->lacks_invalidation)
        analysis.can_invalidate =
            can_invalidate_cache(frame, (struct code_range){analysis.loop_first, analysis.loop_last});
    entry->value = analysis.value;
    loop->lacks_invalidation &= !analysis.can_invalidate;
    const struct lua_prototype *prototype = value_frame ? get_frame_prototype(value_frame) : nullptr;
    if (!prototype)
        return;
    frame->debug->i_ci = (struct CallInfo *)value_frame;
    find_poll_threshold(&(struct lua_frame){frame->lua, frame->debug, prototype, get_frame_pc(value_frame)}, loop);
}

/* `address_arguments` has a bit for the argument that is the address. `loop` may be null. */
static bool is_polling(lua_State *lua, bool is_copy, uint64_t address_arguments, struct poll_loop *loop)
{
    lua_Debug debug;
    if (!lua_getstack(lua, 1, &debug))
        return false;
    struct call_frame *frame = (struct call_frame *)debug.i_ci, *value_frame = nullptr;
    for (int level = 0; frame->previous && level < MAX_FRAMES; frame = frame->previous, level++) {
        const struct lua_prototype *prototype = get_frame_prototype(frame);
        if (!value_frame && (!prototype || decode_word(frame->next_instruction[-1]).op != TAILCALL))
            value_frame = frame;
        if (!prototype) {
            address_arguments = 0;
            continue;
        }
        debug.i_ci = (struct CallInfo *)frame;
        struct lua_frame lua_frame = {lua, &debug, prototype, get_frame_pc(frame)};
        struct nw_hash_entry *entry = get_analysis(&lua_frame, is_copy, !level, address_arguments);
        union frame_analysis analysis = {.value = entry->value};
        if (analysis.dependence == DEPENDENCE_LOOP_EXIT && loop)
            describe_loop(&lua_frame, entry, value_frame, loop);
        if (analysis.dependence != DEPENDENCE_RESULT)
            return analysis.dependence == DEPENDENCE_LOOP_EXIT;
        address_arguments = analysis.address_parameters;
        if (address_arguments && lua_getinfo(lua, "t", &debug) && debug.istailcall)
            address_arguments = 0; /* the caller's arguments were for another function */
    }
    return false;
}

void describe_poll(lua_State *lua, struct nw_access *access)
{
    bool is_load = access->op == OP_LD;
    bool is_cached = is_load && nw_is_gm_address(get_scenario(lua)->runtime, access->address);
    struct poll_loop loop = {.lacks_invalidation = is_cached};
    access->is_poll = is_polling(lua, false, nw_bit(!is_load), &loop);
    if (access->is_poll)
        access->poll_loop = loop;
}

bool is_polling_copy(lua_State *lua, nw_address source)
{
    return nw_is_gm_address(get_scenario(lua)->runtime, source) && is_polling(lua, true, nw_bit(1), nullptr);
}
