---@meta
-- The memories, pipes and calls of a program; see docs/scenarios.md, cube.md, caches.md and sync.md.

---@class Pipe
---@alias Hint integer|"first_victim"|"last_victim"|"persistent"|"no_alloc"|"clean"|"drop"|"write_through"
---@alias Combination "add"|"max"|"min"

---A vector core's unified buffer.
---@type Address
UB = nil

---The cube core's staging buffer.
---@type Address
L1 = nil

---The left operands of `mmad`.
---@type Address
L0A = nil

---The right operands of `mmad`.
---@type Address
L0B = nil

---The results of `mmad`.
---@type Address
L0C = nil

---The bias table of `mmad`.
---@type Address
BT = nil

---The quantisation parameters of `fixpipe`.
---@type Address
FB = nil

---The MX scales of L0A, at a sixteenth of its addresses.
---@type Address
L0A_MX = nil

---The MX scales of L0B.
---@type Address
L0B_MX = nil

---The running core's own part of GM.
---@type Address
STACK = nil

---The scalar pipe.
---@type Pipe
S = nil

---The vector pipe.
---@type Pipe
V = nil

---The cube pipe.
---@type Pipe
M = nil

---The pipe of copies out of L1.
---@type Pipe
MTE1 = nil

---The pipe of copies out of GM.
---@type Pipe
MTE2 = nil

---The pipe of copies out of UB.
---@type Pipe
MTE3 = nil

---The pipe of copies out of L0C.
---@type Pipe
FIX = nil

---Every pipe, for `pipe_barrier`.
---@type Pipe
ALL = nil

---@class Bursts
---@field bursts? integer how many runs of `bytes`; 1 by default
---@field src_stride? integer from the start of a burst to that of the next; packed by default
---@field dst_stride? integer likewise

---@class CopyOptions: Bursts
---@field hint? Hint
---@field atomic? Combination a store combines its elements with GM
---@field dtype? Dtype of the source's elements
---@field layout? "nd"|"nz" "nz" adds the cost of a fractal conversion
---@field transpose? boolean each burst becomes a column
---@field cast? Dtype from L0C: the type to write
---@field relu? boolean from L0C: negative elements become 0
---@field sub? integer from a cube core to UB: which vector core's
---@field unit_flag? UnitFlag follow an `mmad` block by block
---@field pad? number from GM: what fills each burst to whole 32 B blocks; by default its first element
---@field pad_before? integer elements of padding before each burst
---@field pad_after? integer elements of padding after each burst
---@field compact? boolean bursts are packed on chip, and only the last is padded

---DMA; the direction picks the pipe.
---@type fun(dst: Address, src: Address, bytes: integer, options?: CopyOptions)
copy = nil

---@class NdCopyOptions
---@field sizes integer[] elements in each of 1 to 5 dimensions, outermost first
---@field dtype? Dtype "f32" by default
---@field src_strides? integer[] in bytes; 0 broadcasts
---@field dst_strides? integer[] in bytes
---@field pad_before? integer[] elements added to each dimension
---@field pad_after? integer[] likewise
---@field pad? number|"nearest" their value

---N-dimensional DMA from GM to UB, through a cache of its own.
---@type fun(dst: Address, src: Address, options: NdCopyOptions)
nd_copy = nil

---Empties the cache of `nd_copy`.
---@type fun()
dci_nddma = nil

---L2 prefetch on MTE2. It is complete once its commands are sent.
---@type fun(src: Address, bytes: integer, options?: { hint?: Hint })
prefetch = nil

---Ends the prefetches under way.
---@type fun()
prefetch_stop = nil

---@class ProductOptions
---@field accumulate? boolean add to c rather than replace it
---@field a_stride? integer bytes from row to row; packed by default
---@field b_stride? integer likewise
---@field c_stride? integer likewise

---@class MmadOptions: ProductOptions
---@field unit_flag? UnitFlag let FIX follow block by block, with no flag
---@field fractal? boolean the operands are in the chip's fractal layouts, not row-major
---@field bias? Address in BT: c starts from this row
---@field b_dtype? Dtype the other format of fp8 or fp4
---@field scaled? boolean apply the MX scales of a and b
---@field hf32? boolean|"ties_to_even"|"ties_to_zero" round f32 operands to HF32
---@field gemv? boolean false reads a fractal a of one row as a matrix, on the 950
---@field align_k? boolean on the 910B, a fractal a of f32 has k rounded up to 16

---c = a x b on the cube pipe, where a is m by k and b is k by n.
---@type fun(c: Address, a: Address, b: Address, m: integer, n: integer, k: integer, dtype: Dtype, o?: MmadOptions)
mmad = nil

---A scalar load; from GM through the D-cache.
---@type fun(address: Address, dtype: Dtype): number
ld = nil

---A scalar store; to GM through the D-cache.
---@type fun(address: Address, dtype: Dtype, value: number)
st = nil

---An atomic at the home agent. Gives the old value.
---@type fun(op: Combination, address: Address, dtype: Dtype, value: number): number
atom = nil

---An atomic that gives nothing back.
---@type fun(op: Combination, address: Address, dtype: Dtype, value: number)
red = nil

---Writes back and drops lines of the D-cache. Returns when L2 has them.
---@type fun(what: Address|"all"|"out"|"atomic")
dcci = nil

---Drops every line of the D-cache, and writes nothing.
---@type fun()
dci = nil

---Starts filling lines of the D-cache.
---@type fun(address: Address, lines: integer)
dc_preload = nil

---Opaque work.
---@type fun(pipe: Pipe, cycles: integer)
busy = nil

---Sets a register. CTRL has the default hints: bits 19:16 for loads, and 23:20 for stores.
---@type fun(name: "CTRL"|"FFTS_BASE_ADDR", value: integer)
set_spr = nil

---When the scalar pipe gets here, in ns. Free.
---@type fun(): number
now = nil

---When the scalar pipe gets here, in core cycles. Free.
---@type fun(): integer
cycles = nil

---Sets a one-bit flag once `from` has done its earlier work. Ids are 0 to 7.
---@type fun(from: Pipe, to: Pipe, id: integer)
set_flag = nil

---Holds `to` until the flag is set, and clears it.
---@type fun(from: Pipe, to: Pipe, id: integer)
wait_flag = nil

---The pipe finishes its earlier work before it starts more. With ALL, the scalar pipe waits for every pipe.
---@type fun(pipe: Pipe)
pipe_barrier = nil

---Takes one of the 950's buffer mutexes, in the order of the program.
---@type fun(pipe: Pipe, id: integer)
get_buf = nil

---Releases a buffer mutex.
---@type fun(pipe: Pipe, id: integer)
rls_buf = nil

---An FFTS set, from any pipe but S.
---@type fun(pipe: Pipe, mode: integer, id: integer)
set_cross_core = nil

---An FFTS set, with the id in bits 11:8 and the mode in 5:4.
---@type fun(pipe: Pipe, xt: integer)
set_cross_core_xt = nil

---An FFTS wait.
---@type fun(pipe: Pipe, id: integer)
wait_flag_dev = nil

---An FFTS wait, with the id in bits 7:4.
---@type fun(pipe: Pipe, imm8: integer)
wait_flag_devi = nil

---A set between a block's cube and vector cores.
---@type fun(pipe: Pipe, id: integer)
set_intra_block = nil

---A wait between a block's cube and vector cores.
---@type fun(pipe: Pipe, id: integer)
wait_intra_block = nil
