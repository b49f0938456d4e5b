---@meta
-- The calls that move matrices in the cube's fractal layouts. Strides are in bytes from start to start.

---"keep" waits for the flags of L0C; "toggle" then sets or clears them; true is "toggle", but an `mmad` that
---accumulates does not wait.
---@alias UnitFlag boolean|"keep"|"toggle"

---@class MatrixOptions
---@field src_stride? integer between the rows of an ND matrix, or the column blocks of an NZ matrix
---@field dst_stride? integer likewise
---@field matrices? integer 1 by default
---@field src_matrix_stride? integer
---@field dst_matrix_stride? integer
---@field hint? Hint

---@class Load2dOptions: MatrixOptions
---@field transpose? boolean

---@class NdToNzOptions: MatrixOptions
---@field transpose? boolean the source is column-major
---@field row_stride? integer between the rows of a block; 32 by default
---@field small_blocks? boolean one block of 4 columns

---From rows in GM or UB to the NZ layout in L1 or UB.
---@type fun(dst: Address, src: Address, rows: integer, columns: integer, dtype: Dtype, options?: NdToNzOptions)
nd_to_nz = nil

---From the NZ layout in UB, with blocks of 16 columns, to rows in GM.
---@type fun(dst: Address, src: Address, rows: integer, columns: integer, dtype: Dtype, options?: MatrixOptions)
nz_to_nd = nil

---Whole fractals, from NZ to NZ.
---@type fun(dst: Address, src: Address, rows: integer, columns: integer, dtype: Dtype, options?: Load2dOptions)
load_2d = nil

---The MX scales, in L1, of the operand at `dst` in L0A or L0B.
---@type fun(dst: Address, src: Address, rows: integer, k: integer, o?: { src_stride?: integer, dst_stride?: integer })
load_scales = nil

---@class SquareOptions
---@field src_stride? integer between squares
---@field dst_stride? integer likewise
---@field src_fractal_stride? integer between the fractals of a square
---@field dst_fractal_stride? integer likewise

---Transposes squares of fractals from L1.
---@type fun(dst: Address, src: Address, squares: integer, dtype: Dtype, options?: SquareOptions)
load_transposed = nil

---@class WindowShape
---@field height? integer of the feature map; 1 by default
---@field width integer
---@field channels integer
---@field rows integer of the im2col matrix, to load
---@field columns integer
---@field first_row? integer
---@field first_column? integer
---@field kernel_height? integer
---@field kernel_width? integer
---@field stride_y? integer
---@field stride_x? integer
---@field dilation_y? integer
---@field dilation_x? integer
---@field pad_left? integer
---@field pad_right? integer
---@field pad_top? integer
---@field pad_bottom? integer

---@class WindowOptions
---@field pad? number the value outside the feature map
---@field transpose? boolean implied in L0B
---@field dst_stride? integer

---Part of the im2col matrix of a feature map in L1, in the layout that `mmad` expects.
---@type fun(dst: Address, src: Address, shape: WindowShape, dtype: Dtype, options?: WindowOptions)
load_3d = nil

---Fills bursts of L1, or on the 910B of L0A or L0B.
---@type fun(dst: Address, bytes: integer, dtype: Dtype, value: number, o?: { bursts?: integer, dst_stride?: integer })
set_constant = nil

---@class FixpipeOptions: MatrixOptions
---@field layout? "nd"|"nz" of the result
---@field transpose? boolean the result is column-major
---@field row_stride? integer with transpose: between the source's rows; 64 by default
---@field cast? Dtype the type to write
---@field scale? number multiplies every element
---@field zero_point? integer is then added to an 8-bit integer
---@field parameter? integer both, as the vendor's 64 bits
---@field parameters? Address such a u64 for each column, in FB or L1
---@field relu? boolean
---@field hybrid? boolean hybrid rounding to hif8
---@field split_channels? boolean an NZ result of f32 has blocks of 8 columns
---@field atomic? Combination
---@field sub? integer to UB: which vector core's
---@field split? "none"|"rows"|"columns" half goes to each vector core's UB
---@field unit_flag? UnitFlag

---The result of a fractal `mmad`, from L0C.
---@type fun(dst: Address, src: Address, rows: integer, columns: integer, dtype: Dtype, options?: FixpipeOptions)
fixpipe = nil

---Makes the core's later copies to GM atomic. With no arguments, turns that off.
---@type fun(op?: Combination, dtype?: Dtype)
set_atomic = nil
