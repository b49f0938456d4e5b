// REGIST_MATMUL_OBJ, after which the cube core of a mixed kernel only serves its vector cores.
#pragma once

#include "npuwave/matmul/vector_object.h"

NW_BEGIN_API
namespace nw::matmul
{

// The macro's arguments are objects, each of which may be followed by its tiling.
template <typename Argument>
inline constexpr bool is_tiling = std::is_pointer_v<Argument> || std::is_null_pointer_v<Argument>;

template <typename Argument> constexpr bool is_served()
{
    if constexpr (is_tiling<Argument>)
        return false;
    else
        return Argument::needs_server;
}

inline void attach_objects(int32_t)
{
}

template <typename Object> void attach_objects(int32_t index, Object &object)
{
    object.attach(index);
}

template <typename Object, typename... Rest>
void attach_objects(int32_t index, Object &object, const TCubeTiling *tiling, Rest &&...rest)
{
    object.attach(index);
    object.Init(tiling);
    attach_objects(index + 1, rest...);
}

// `index` counts the objects among the arguments. The second half of a pair only says that its core is ready.
template <typename Argument>
void serve_object(int32_t &index, const message &content, uint32_t sub, uint32_t &live_mask)
{
    if constexpr (is_served<Argument>()) {
        if (index++ != content.object_index)
            return;
        uint32_t sub_mask = 1 << sub;
        request work = content.work;
        if (Argument::is_paired && live_mask != sub_mask) {
            message other;
            enter_call(CUBE_CORE);
            nw_asc_receive_message(&other, sizeof(other), live_mask ^ sub_mask);
            if (other.kind == message_kind::QUIT)
                live_mask = sub_mask;
            else if (sub)
                work = other.work;
            sub_mask = live_mask;
        }
        Argument::serve(work, content.object_index, sub_mask);
    }
}

template <typename... Arguments> void serve_vector_cores()
{
    uint32_t live_mask = (1 << nw_asc_count_vector_cores()) - 1, served_mask = live_mask;
    check_condition(live_mask,
                    "this kernel has no vector cores to call Matmul; define ASCENDC_CUBE_ONLY before its header");
    record_library_call("Matmul");
    while (live_mask) {
        message content;
        enter_call(CUBE_CORE);
        uint32_t sub = nw_asc_receive_message(&content, sizeof(content), served_mask);
        int32_t index = 0;
        if (content.kind == message_kind::QUIT)
            live_mask ^= 1 << sub;
        if (content.kind == message_kind::RUN)
            (serve_object<Arguments>(index, content, sub, live_mask), ...);
        bool is_held = content.kind == message_kind::RUN && content.work.computes && !content.work.stores;
        served_mask = is_held ? 1 << sub : live_mask;
    }
    drain_buffers();
}

// On a vector core, its destructor lets the cube core end.
template <typename... Arguments> class registration
{
  public:
    static constexpr bool has_server = (is_served<Arguments>() || ...), serves = has_server && is_cube_core;

    template <typename... Given> explicit registration(Given &&...arguments)
    {
        static_assert((!is_tiling<Arguments> + ...) <= 4, "REGIST_MATMUL_OBJ takes at most 4 objects");
        if constexpr (serves)
            serve_vector_cores<Arguments...>();
        else
            attach_objects(0, arguments...);
        if constexpr (has_server && !is_cube_core)
            nw_asc_set_mailbox_open(true);
    }
    registration(const registration &) = delete;
    ~registration()
    {
        if constexpr (has_server && !is_cube_core) {
            nw_asc_set_mailbox_open(false);
            post_message({message_kind::QUIT});
        }
    }
};

template <typename... Given> registration(Given &&...) -> registration<std::decay_t<Given>...>;

} // namespace nw::matmul
NW_END_API

// The core's TPipe and npuwave's system workspace need no argument.
#define REGIST_MATMUL_OBJ(pipe, workspace, ...)              \
    ::nw::matmul::registration nw_registration(__VA_ARGS__); \
    if constexpr (decltype(nw_registration)::serves)         \
    return
