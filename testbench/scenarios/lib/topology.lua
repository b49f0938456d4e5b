-- A network's layers from a SCALE-Sim topology file, each as `groups` products of m by k and k by n.
local topology = {}

local MAX_SIZE, MAX_LAYERS = 1 << 24, 2000

-- Columns are identified by their titles, in any order and case.
local TITLES = {
  m = "m", n = "n", k = "k", ifmapheight = "height", ifmapwidth = "width", filterheight = "filter_height",
  filterwidth = "filter_width", channels = "channels", channel = "channels", numfilter = "filters",
  numfilters = "filters", strides = "stride", stride = "stride", batch = "batch", batchsize = "batch",
  sparsity = "sparsity", layer = "name", layername = "name", name = "name",
  groups = "groups", group = "groups", dilation = "dilation", padding = "padding", pad = "padding",
}

-- Columns of unsupported features, each with its only accepted value and the reason.
local FIXED = {
  sparsity = { "1:1", "layers must be dense" },
  groups = { "1", "the only grouped layer is a depthwise one, with DP in its name" },
  dilation = { "1", "layers must be undilated" },
  padding = { "0", "it belongs in the input's size" },
}

local function raise_error(row, format, ...)
  error(row.where .. ": " .. format:format(...), 0)
end

local function parse_header(row)
  local columns = {}
  for index, title in ipairs(row) do
    if title ~= "" then columns.last = index end
    local field = TITLES[title:lower():gsub("%W", "")]
    -- Some published files title both sides of the input as its width.
    if field == "width" and columns.width and not columns.height then columns.height = columns.width end
    if field and (field == "width" or not columns[field]) then columns[field] = index end
  end
  local is_product = columns.m and columns.n and columns.k
  if not is_product and not columns.filter_height then return nil end
  columns.name = columns.name or 1
  return columns
end

local function get_size(row, columns, field)
  if not columns[field] then raise_error(columns.row, "no column gives the %s", (field:gsub("_", " "))) end
  local text = row[columns[field]] or ""
  local value = (text:match("^%d+$") or text:match("^%d+%.00?$")) and math.tointeger(tonumber(text))
  if not value or value < 1 or value > MAX_SIZE then
    raise_error(row, "'%s' is '%s', but must be an integer from 1 to %d, in digits alone",
      columns.row[columns[field]], text, MAX_SIZE)
  end
  return value
end

-- As in SCALE-Sim, the input's size includes its padding, and a name with "DP" marks a depthwise layer.
local function parse_convolution(row, columns, name)
  local function get_field(field) return get_size(row, columns, field) end
  local function count_outputs(axis)
    local input, filter, stride = get_field(axis), get_field("filter_" .. axis), get_field "stride"
    if filter > input then raise_error(row, "the filter's %s is %d, but the input's only %d", axis, filter, input) end
    return (input - filter + stride - 1) // stride + 1
  end
  local groups = name:find("DP") and get_field "channels" or 1
  return {
    m = count_outputs "height" * count_outputs "width", n = get_field "filters", groups = groups,
    k = get_field "filter_height" * get_field "filter_width" * (get_field "channels" // groups),
  }
end

local function parse_layer(row, columns)
  local name = row[columns.name] or ""
  if name:lower():find("^totals?%W*$") then raise_error(row, "a row of totals is not a layer; delete or rename it") end
  local layer = columns.filter_height and parse_convolution(row, columns, name)
    or { m = get_size(row, columns, "m"), n = get_size(row, columns, "n"), k = get_size(row, columns, "k"), groups = 1 }
  for field, rule in pairs(FIXED) do
    local text = row[columns[field]] or ""
    if text ~= "" and text ~= rule[1] then raise_error(row, "'%s' is %s, but %s", field, text, rule[2]) end
  end
  local untitled = row[columns.last + 1] or ""
  if untitled:find("^[%d:]+$") and untitled ~= "1:1" then
    raise_error(row, "'%s' has no title; add a column title, or remove the thousands separator from a size", untitled)
  end
  if not utf8.len(name) then raise_error(row, "the name is not UTF-8 text; save the file as 'CSV UTF-8'") end
  layer.m = layer.m * ((row[columns.batch] or "") ~= "" and get_size(row, columns, "batch") or 1)
  layer.name, layer.where = name, row.where
  return layer
end

-- Rows above the titles are ignored, and so are those that start with #.
function topology.read(file)
  local layers, columns = {}, nil
  for _, row in ipairs(read_csv(file)) do
    if not columns then
      columns = parse_header(row)
      if columns then columns.row = row end
    elseif not row[1]:find("^#") then
      if #layers == MAX_LAYERS then raise_error(row, "a network may have at most %d layers", MAX_LAYERS) end
      layers[#layers + 1] = parse_layer(row, columns)
    end
  end
  if not columns then
    error(file .. ": no row has the titles 'Layer, M, N, K', or 'Layer name, IFMAP Height, IFMAP Width, " ..
      "Filter Height, Filter Width, Channels, Num Filter, Strides'", 0)
  end
  if #layers == 0 then raise_error(columns.row, "no layer follows the titles") end
  return layers
end

return topology
