-- Load for wrk. Arguments: the format, readings in a request, the first time and
-- the step in ms, devices in a group, and one token for each device.
-- Both formats carry the same simulated values. A group's devices share its keys
-- among them, and each has times of its own.

---@type string[]
local KEYS = {
  "fuelFlow", "wetFeed", "moistureIn", "moistureOut",
  "materialTempOut", "exhaustTemp", "exhaustO2", "ambientTemp",
}
---@type number[]
local NOMINAL = { 80, 2000, 50, 10, 70, 130, 15, 15 }
-- A prime, so that the values repeat out of step with the devices.
local VARIANTS = 4099

---@param pair string the format of a key and its value
---@param source integer which of a group's devices, from 0
---@param sources integer
---@return string[]
local function simulate(pair, source, sources)
  math.randomseed(1)
  local variants = {}
  for variant = 1, VARIANTS do
    local values = {}
    for index, key in ipairs(KEYS) do
      local value = NOMINAL[index] * (0.97 + 0.06 * math.random())
      if index % sources == source then
        values[#values + 1] = pair:format(key, value)
      end
    end
    variants[variant] = table.concat(values, ",")
  end
  return variants
end

---@param arguments string[]
function init(arguments)
  local is_json = arguments[1] == "json"
  local size, first_time, step = tonumber(arguments[2]), tonumber(arguments[3]), tonumber(arguments[4])
  local sources, variants, headers = tonumber(arguments[5]), {}, {}
  for source = 0, sources - 1 do
    variants[source] = simulate(is_json and '"%s":%.2f' or "%s=%.2f", source, sources)
  end
  for device = 1, #arguments - 5 do
    headers[device] = is_json
      and { ["Authorization"] = "Bearer " .. arguments[device + 5], ["Content-Type"] = "application/json" }
      or {}
  end

  -- wrk checks the script with a request that it does not send.
  local requests, readings, rows = -1, 0, {}
  ---@return string
  function request()
    local device = requests % #headers + 1
    local source = requests % sources
    local time = first_time + math.floor(requests / #headers) * size * step + math.floor(source * step / sources)
    requests = requests + 1
    for row = 1, size do
      readings = readings + 1
      local values, at = variants[source][readings % VARIANTS + 1], time + (row - 1) * step
      rows[row] = is_json and ('{"timestamp":%d,"values":{%s}}'):format(at, values)
        or ("dryer,device=d%d %s %d"):format(device, values, at)
    end
    local body = table.concat(rows, is_json and "," or "\n")
    if is_json and size > 1 then
      body = "[" .. body .. "]"
    end
    return wrk.format("POST", nil, headers[device], body)
  end
end
