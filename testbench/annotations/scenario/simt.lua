---@meta
-- SIMT mode; see docs/simt.md. But for `simt`, `fork` and `dcci_simt`, these are for use inside a kernel.

---A value that each thread has. Lua's own comparisons and branches refuse it.
---@class Thread
---@operator add(Term): Thread
---@operator sub(Term): Thread
---@operator mul(Term): Thread
---@operator div(Term): Thread
---@operator idiv(Term): Thread
---@operator mod(Term): Thread
---@operator pow(Term): Thread
---@operator band(Term): Thread
---@operator bor(Term): Thread
---@operator bxor(Term): Thread
---@operator shl(Term): Thread
---@operator shr(Term): Thread
---@operator unm: Thread
---@operator bnot: Thread
---@field lt fun(self: Thread, other: Term): Thread
---@field le fun(self: Thread, other: Term): Thread
---@field gt fun(self: Thread, other: Term): Thread
---@field ge fun(self: Thread, other: Term): Thread
---@field eq fun(self: Thread, other: Term): Thread
---@field ne fun(self: Thread, other: Term): Thread
---@field min fun(self: Thread, other: Term): Thread
---@field max fun(self: Thread, other: Term): Thread
---@field abs fun(self: Thread): Thread
---@field floor fun(self: Thread): Thread
---@field sqrt fun(self: Thread): Thread
---@field rsqrt fun(self: Thread): Thread
---@field exp fun(self: Thread): Thread
---@field log fun(self: Thread): Thread
---@field sin fun(self: Thread): Thread
---@field cos fun(self: Thread): Thread
---@field tanh fun(self: Thread): Thread
---@field popcount fun(self: Thread): Thread

---@alias Term Thread|number

---Indexed from 0, in elements.
---@class Pointer
---@operator add(Term): Pointer
---@operator sub(Term): Pointer
---@field [Term] any

---@class Axes
---@field x Thread
---@field y Thread
---@field z Thread

---@class ThreadIndex: Axes
---@field lane Thread
---@field warp Thread
---@field id Thread counts from 1

---@class Kernel
---@field registers integer what a thread needs
---@field instructions integer the length of the code

---@class ForkOptions
---@field threads integer|integer[] a number, or { x, y, z }
---@field args? number[] a number or an address for each parameter
---@field registers? integer for each thread
---@field ub_sz? integer the bytes of UB that the program keeps
---@field block? integer blockIdx.x; c.index by default
---@field grid? integer gridDim.x; c.count by default

---@alias Atomic fun(at: Pointer|Thread, value: Term): Thread
---@alias Shuffle fun(value: Term, lane: Term, width?: integer): Thread
---@alias Warpwide fun(value: Term): Thread

---Records a per-thread function, on the host. A type is "i32" for a number, or "f32*" for a pointer.
---@param types string[]
---@param body function
---@return Kernel
---@overload fun(body: fun()): Kernel
function simt(types, body) end

---Runs one block of threads on pipe V.
---@type fun(kernel: Kernel, options: ForkOptions)
fork = nil

---Writes back and empties the DCache, on pipe V.
---@type fun()
dcci_simt = nil

---The thread's index in its block.
---@type ThreadIndex
threadIdx = nil

---The block's size.
---@type Axes
blockDim = nil

---The block's index in the grid, which has only x.
---@type Axes
blockIdx = nil

---The grid's size.
---@type Axes
gridDim = nil

---A pointer into GM or UB.
---@type fun(address: Address, dtype: Dtype): Pointer
pointer = nil

---An array in UB that the block shares.
---@type fun(name: string, n: integer, dtype: Dtype): Pointer
shared = nil

---Values that a branch or loop may change. The first value gives the type.
---@type fun(first: table<string, Term>): table<string, any>
variables = nil

---Converts a value.
---@type fun(value: Term, dtype: Dtype): Thread
cast = nil

---a where the condition holds, else b. Both are computed.
---@type fun(condition: Term, a: Term, b: Term): Thread
where = nil

---a * b + c, fused.
---@type fun(a: Term, b: Term, c: Term): Thread
fma = nil

---A branch.
---@type fun(condition: Term, body: fun(), otherwise?: fun())
if_ = nil

---A loop.
---@type fun(condition: (fun(): Term), body: fun())
while_ = nil

---A loop that includes `last`.
---@param first Term
---@param last Term
---@param step Term
---@param body fun(i: Thread)
---@overload fun(first: Term, last: Term, body: fun(i: Thread))
function for_(first, last, step, body) end

---Leaves the loop.
---@type fun()
break_ = nil

---Goes to the loop's next iteration.
---@type fun()
continue_ = nil

---Ends the thread.
---@type fun()
return_ = nil

---The block's barrier.
---@type fun()
syncthreads = nil

---Waits for the warp's accesses. "core" also writes back the DCache.
---@type fun(scope: "thread"|"block"|"core")
membar = nil

---Writes back and empties the DCache.
---@type fun()
dcci_entire = nil

---Adds. Gives the old value.
---@type Atomic
atomicAdd = nil

---Subtracts. Gives the old value.
---@type Atomic
atomicSub = nil

---Keeps the larger. Gives the old value.
---@type Atomic
atomicMax = nil

---Keeps the smaller. Gives the old value.
---@type Atomic
atomicMin = nil

---Bitwise and. Gives the old value.
---@type Atomic
atomicAnd = nil

---Bitwise or. Gives the old value.
---@type Atomic
atomicOr = nil

---Bitwise exclusive or. Gives the old value.
---@type Atomic
atomicXor = nil

---Stores. Gives the old value.
---@type Atomic
atomicExch = nil

---Stores if the old value is the expected one. Gives the old value.
---@type fun(at: Pointer|Thread, expected: Term, value: Term): Thread
atomicCAS = nil

---The value of that lane.
---@type Shuffle
shfl = nil

---The value of the lane that many below.
---@type Shuffle
shfl_up = nil

---The value of the lane that many above.
---@type Shuffle
shfl_down = nil

---The value of the lane whose number differs in those bits.
---@type Shuffle
shfl_xor = nil

---The sum over the active lanes.
---@type Warpwide
warp_sum = nil

---The largest over the active lanes.
---@type Warpwide
warp_max = nil

---The least over the active lanes.
---@type Warpwide
warp_min = nil

---Whether it holds in some active lane.
---@type Warpwide
warp_any = nil

---Whether it holds in every active lane.
---@type Warpwide
warp_all = nil

---A bit for each active lane in which it holds.
---@type Warpwide
ballot = nil

---A bit for each active lane.
---@type fun(): Thread
activemask = nil
