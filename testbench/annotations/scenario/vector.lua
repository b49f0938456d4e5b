---@meta
-- The vector pipe; see docs/vector.md. `n` is the number of elements in a row.

---@class Rows
---@field rows? integer 1 by default
---@field per_row? boolean the last source has one element for each row
---@field dst_stride? integer bytes from row to row; packed and padded to 32 B by default
---@field a_stride? integer likewise; 0 uses one row for all
---@field b_stride? integer likewise
---@field c_stride? integer likewise
---@field dst_block_stride? integer bytes from one 32 B block of a row to the next
---@field a_block_stride? integer likewise
---@field b_block_stride? integer likewise
---@field c_block_stride? integer likewise
---@field repeats? integer rows of 256 B, of which `n` selects the elements
---@field to? Dtype the type of the result, where the operation can convert
---@field rounding? "rint"|"floor"|"ceil"|"round"|"trunc"|"odd"|"hybrid" of vcast and vround; "round" also of vshrs
---@field order? "value_index"|"index_value"|"index" what vreduce_argmax and vreduce_argmin write
---@field offset? integer of vdequant
---@field table_bytes? integer of a gather or scatter; by default, the rest of the table's buffer
---@field scalar_first? boolean value - a, or value / a
---@field keep_subnormals? boolean where the 950 would flush them

---@alias Elements integer|integer[]|"mask" a count, a bit mask { low, high }, or the mask of the core

---@alias Relation "<"|"<="|"=="|"~="|">="|">"
---@alias Unary fun(dst: Address, a: Address, n: Elements, dtype: Dtype, options?: Rows)
---@alias Binary fun(dst: Address, a: Address, b: Address, n: Elements, dtype: Dtype, options?: Rows)
---@alias WithScalar fun(dst: Address, a: Address, value: number, n: Elements, dtype: Dtype, options?: Rows)
---@alias OfScalar fun(dst: Address, value: number, n: Elements, dtype: Dtype, options?: Rows)

---dst = a + b
---@type Binary
vadd = nil

---dst = a - b
---@type Binary
vsub = nil

---dst = a * b
---@type Binary
vmul = nil

---dst = a / b
---@type Binary
vdiv = nil

---dst = max(a, b)
---@type Binary
vmax = nil

---dst = min(a, b)
---@type Binary
vmin = nil

---dst = a + value
---@type WithScalar
vadds = nil

---dst = a - value
---@type WithScalar
vsubs = nil

---dst = a * value
---@type WithScalar
vmuls = nil

---dst = a / value
---@type WithScalar
vdivs = nil

---dst = max(a, value)
---@type WithScalar
vmaxs = nil

---dst = min(a, value)
---@type WithScalar
vmins = nil

---dst = abs(a)
---@type Unary
vabs = nil

---dst = max(a, 0)
---@type Unary
vrelu = nil

---dst = 1 / a
---@type Unary
vrec = nil

---dst = exp(a)
---@type Unary
vexp = nil

---dst = log(a)
---@type Unary
vlog = nil

---dst = sqrt(a)
---@type Unary
vsqrt = nil

---dst = 1 / sqrt(a)
---@type Unary
vrsqrt = nil

---dst = a
---@type Unary
vcopy = nil

---Fills each row with its one element of a.
---@type Unary
vbroadcast = nil

---The sum of each row.
---@type Unary
vreduce_sum = nil

---The largest of each row.
---@type Unary
vreduce_max = nil

---The least of each row.
---@type Unary
vreduce_min = nil

---The value in every element.
---@type OfScalar
vdup = nil

---value, value + 1, ... along each row.
---@type OfScalar
viota = nil

---dst = a * b + c
---@type fun(dst: Address, a: Address, b: Address, c: Address, n: Elements, dtype: Dtype, options?: Rows)
vfma = nil

---Converts each element.
---@type fun(dst: Address, a: Address, n: Elements, to: Dtype, from: Dtype, options?: Rows)
vcast = nil

---A u8 of 1 or 0 for each element.
---@type fun(mask: Address, a: Address, relation: Relation, b: Address, n: Elements, dtype: Dtype, options?: Rows)
vcmp = nil

---Compares with a scalar: a u8 of 1 or 0 for each element.
---@type fun(mask: Address, a: Address, relation: Relation, value: number, n: Elements, dtype: Dtype, options?: Rows)
vcmps = nil

---a where the mask is not 0, else b.
---@type fun(dst: Address, mask: Address, a: Address, b: Address, n: Elements, dtype: Dtype, options?: Rows)
vsel = nil

---Runs the vector instructions of `body` as one vector function, with one start-up cost.
---@type fun(body: fun(), options?: { unroll?: boolean, instance?: integer })
vf = nil

---The memory barrier of UB.
---@type fun()
smem_bar = nil

---@alias Comparison fun(dst: Address, a: Address, r: Relation, b: number, n: Elements, dtype: Dtype, options?: Rows)
---@alias Ternary fun(dst: Address, a: Address, b: Address, c: number, n: Elements, dtype: Dtype, options?: Rows)
---@alias MergeOptions { repeats?: integer, stop_when_exhausted?: boolean }

---The maximum of each row, and its first index
---@type Unary
vreduce_argmax = nil

---The minimum of each row, and its first index
---@type Unary
vreduce_argmin = nil

---The sum of each 32 B block
---@type Unary
vblock_sum = nil

---The maximum of each 32 B block
---@type Unary
vblock_max = nil

---The minimum of each 32 B block
---@type Unary
vblock_min = nil

---The sum of each two adjacent elements
---@type Unary
vpair_sum = nil

----a
---@type Unary
vneg = nil

---a if it is above 0, else a * value
---@type WithScalar
vleaky_relu = nil

---a if it is above 0, else a * b
---@type Binary
vprelu = nil

---a, rounded to an integral value
---@type Unary
vround = nil

---a * value + offset, converted; value is an f32
---@type WithScalar
vdequant = nil

---relu((a + b) * scale), from i32 to f16; give the option to = "f16"
---@type fun(dst: Address, a: Address, b: Address, scale: number, n: Elements, dtype: Dtype, options?: Rows)
vadd_dequant_relu = nil

---@alias TwoResults fun(dst: Address, dst2: Address, a: Address, b: Address, n: integer, dtype: Dtype)

---The low and the high half of a * b
---@type TwoResults
vmull = nil

---The elements of a and b in turn: the first n in dst, and the others in dst2
---@type TwoResults
vinterleave = nil

---The even elements of a and then b in dst, and the odd ones in dst2
---@type TwoResults
vdeinterleave = nil

---@class BlockTransposeOptions
---@field repeats? integer
---@field dst_stride? integer bytes from repeat to repeat; 0 by default
---@field a_stride? integer
---@field dst_high? boolean 8-bit elements go to the high half of each block
---@field a_high? boolean they come from the high half

---The transpose of 16 blocks of 32 B, each at its own address
---@type fun(dst_blocks: Address[], a_blocks: Address[], dtype: Dtype, options?: BlockTransposeOptions)
vtranspose_blocks = nil

---The bitwise complement of a
---@type Unary
vnot = nil

---The bitwise and of a and b
---@type Binary
vand = nil

---The bitwise or of a and b
---@type Binary
vor = nil

---The bitwise exclusive or of a and b
---@type Binary
vxor = nil

---The bitwise and of a and value
---@type WithScalar
vands = nil

---The bitwise or of a and value
---@type WithScalar
vors = nil

---a, shifted left by b bits
---@type Binary
vshl = nil

---a, shifted right by b bits
---@type Binary
vshr = nil

---a, shifted left by value bits
---@type WithScalar
vshls = nil

---a, shifted right by value bits
---@type WithScalar
vshrs = nil

---a * value + dst
---@type WithScalar
vaxpy = nil

---a * b + dst
---@type Binary
vmul_add_dst = nil

---a * dst + b
---@type Binary
vmul_dst_add = nil

---relu(a * dst + b)
---@type Binary
vmul_add_relu = nil

---relu(a + b)
---@type Binary
vadd_relu = nil

---relu(a - b)
---@type Binary
vsub_relu = nil

---The magnitude of a - b
---@type Binary
vabs_sub = nil

---e to the power a - b
---@type Binary
vexp_sub = nil

---A bit for each element
---@type Comparison
vcmp_bits = nil

---A bit for each element
---@type Comparison
vcmps_bits = nil

---b where the bit of a is 1, else c
---@type Ternary
vsel_bits = nil

---b where the bit of a is 1, else value
---@type Ternary
vsels_bits = nil

---Each 32 B block is filled with its one element of a
---@type Unary
vbroadcast_blocks = nil

---The element of a at each byte offset of b
---@type Binary
vgather = nil

---The 32 B block of a at each byte offset of b
---@type Binary
vgather_blocks = nil

---Writes each element of a to dst at its byte offset of b
---@type Binary
vscatter = nil

---The elements of a whose bit of b is 1, packed
---@type Binary
vgather_mask = nil

---The elements of a that a fixed pattern selects, packed
---@type WithScalar
vgather_pattern = nil

---Records of a score of a and an index of b, each 32 in descending order
---@type Binary
vsort = nil

---Merges 2 to 4 queues of records in descending order
---@type fun(dst: Address, queues: Address[], lengths: integer[], dtype: Dtype, options?: MergeOptions)
vmerge = nil

---The transpose of a
---@type Unary
vtranspose = nil

---Sets the vector mask of the core; with no argument, to every element. In counter mode `low` is a count.
---@type fun(low?: integer, high?: integer)
set_vector_mask = nil

---@type fun(mode: "normal"|"counter")
set_mask_mode = nil

---How many elements the last vgather_mask or vgather_pattern selected, and the last vmerge took from each queue.
---@type fun(): integer, integer[]
vector_counts = nil

---Waits for every pipe, and prints `n` elements.
---@type fun(address: Address, n: integer, dtype: Dtype, label?: string)
dump = nil
