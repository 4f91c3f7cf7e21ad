-- Load for wrk. Arguments: the format, readings in a request, the first time and
-- the step in ms, and one token for each device.
-- Both formats carry the same simulated values.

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
---@return string[]
local function simulate(pair)
  math.randomseed(1)
  local variants = {}
  for variant = 1, VARIANTS do
    local values = {}
    for index, key in ipairs(KEYS) do
      values[index] = pair:format(key, NOMINAL[index] * (0.97 + 0.06 * math.random()))
    end
    variants[variant] = table.concat(values, ",")
  end
  return variants
end

---@param arguments string[]
function init(arguments)
  local is_json = arguments[1] == "json"
  local size, first_time, step = tonumber(arguments[2]), tonumber(arguments[3]), tonumber(arguments[4])
  local variants = simulate(is_json and '"%s":%.2f' or "%s=%.2f")
  local headers = {}
  for device = 1, #arguments - 4 do
    headers[device] = is_json
      and { ["Authorization"] = "Bearer " .. arguments[device + 4], ["Content-Type"] = "application/json" }
      or {}
  end

  local requests, readings, rows = 0, 0, {}
  ---@return string
  function request()
    local device = requests % #headers + 1
    local time = first_time + math.floor(requests / #headers) * size * step
    requests = requests + 1
    for row = 1, size do
      readings = readings + 1
      local values, at = variants[readings % VARIANTS + 1], time + (row - 1) * step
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
