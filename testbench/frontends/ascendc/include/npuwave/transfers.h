// What the calls of the DMA pipes and of the cube have in common.
#pragma once

#include "npuwave/tensors.h"

NW_BEGIN_API
namespace nw
{

#include "testbench/frontends/ascendc/matmul_abi.h"

inline constexpr bool is_3510 = NW_ASC_ARCHITECTURE == 3510;
inline constexpr int64_t DATA_BLOCK_BYTES = 32, FRACTAL_BYTES = 512, FRACTAL_ROWS = 16;

// The running core's copy of a configuration register. Each launch starts from the default.
template <typename Register> Register &get_configuration()
{
    static Register value;
    return value;
}

template <typename Register> void set_configuration(const Register &value)
{
    nw_asc_count_cycles(1);
    get_configuration<Register>() = value;
}

// A DMA pipe moves elements of 4 bits in pairs.
template <typename T> inline constexpr dtype byte_dtype_of = has_4_bits<T>() ? DTYPE_U8 : dtype_of<T>;
// The columns of a fractal.
template <typename T> inline constexpr int64_t fractal_width = has_4_bits<T>() ? 64 : DATA_BLOCK_BYTES / sizeof(T);

template <typename T> uint64_t get_element_bits(T value)
{
    uint64_t bits = 0;
    __builtin_memcpy(&bits, &value, sizeof(T));
    return bits;
}

constexpr int64_t round_up_to_blocks(int64_t bytes)
{
    return (bytes + DATA_BLOCK_BYTES - 1) & -DATA_BLOCK_BYTES;
}

// One side of a transfer. Its address is resolved only by the core that issues it: on the other kind of core of a mixed
// kernel, the pointer may be invalid.
struct transfer_side {
    template <typename T>
    transfer_side(const AscendC::LocalTensor<T> &tensor)
        : memory(get_space(tensor.position)), is_tscm(tensor.position == AscendC::TPosition::TSCM),
          offset(tensor.offset)
    {
    }
    template <typename T>
    transfer_side(const AscendC::GlobalTensor<T> &tensor)
        : pointer(tensor.pointer), read_mode(tensor.read_mode), write_mode(tensor.write_mode)
    {
    }
    nw_address get_address() const
    {
        return memory == SPACE_GM ? get_gm_address(pointer) : get_local_address(memory, offset);
    }

    space memory = SPACE_GM;
    bool is_tscm = false;
    const volatile void *pointer = nullptr;
    uint64_t offset = 0;
    AscendC::CacheMode read_mode = AscendC::CacheMode::CACHE_MODE_NORMAL, write_mode = read_mode;
};

struct transfer {
    transfer_side dst, src;

    uint32_t get_flags() const
    {
        return get_owner(src.memory == SPACE_GM ? dst.memory : src.memory) | TENSORS;
    }
    nw_option get_cache_hint() const
    {
        return get_hint(dst.memory == SPACE_GM ? dst.write_mode : src.read_mode);
    }
    bool has_route(space from, space to) const
    {
        return src.memory == from && dst.memory == to;
    }
    // Fills in the addresses and the hint of an nw_copy or nw_matrix_copy. Returns whether this core issues it.
    template <typename Request> bool resolve(Request &request, opcode op = OP_COPY) const
    {
        // After REGIST_MATMUL_OBJ, the cube core makes the copies to TSCM for which a vector core has no route.
        if (!is_cube_core && dst.is_tscm && (!is_3510 || src.memory == SPACE_GM) && nw_asc_is_mailbox_open()) {
            add_sides(request);
            enter_call(VECTOR_CORE | TENSORS);
            nw_asc_forward_copy(op, &request);
            return false;
        }
        if (!is_for_this_core(get_flags()))
            return false;
        if (!is_3510 && has_route(SPACE_UB, SPACE_L1))
            reject_unmodelled("a copy from UB to L1 on dav-2201, which passes through the workspace of Matmul");
        add_sides(request);
        return true;
    }

  private:
    template <typename Request> void add_sides(Request &request) const
    {
        request.dst += dst.get_address();
        request.src += src.get_address();
        request.hint = get_cache_hint();
    }
};

// The addresses of `copy` are offsets from the sides of `sides`.
inline void issue_matrix_copy(const transfer &sides, opcode op, nw_matrix_copy copy)
{
    if (sides.resolve(copy, op))
        issue(sides.get_flags(), nw_issue_matrix_copy, op, &copy);
}

} // namespace nw
NW_END_API
