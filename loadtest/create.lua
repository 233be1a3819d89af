-- For wrk: posts a new URL each time, or that many in bulk. Takes the count and a key after `--`.
local count, headers = 1, {}

function init(args)
  count, headers["Authorization"] = tonumber(args[1]), "Bearer " .. args[2]
end

local function link()
  local url = "https://www.example.com/articles/2026/how-short-links-work?utm_source=newsletter&id=%08x%08x"
  return '{"longUrl":"' .. url:format(math.random(2 ^ 31), math.random(2 ^ 31)) .. '"}'
end

function request()
  if count == 1 then
    return wrk.format("POST", "/v1/urls", headers, link())
  end
  local items = {}
  for n = 1, count do
    items[n] = link()
  end
  return wrk.format("POST", "/v1/bulk", headers, '{"items":[' .. table.concat(items, ",") .. "]}")
end
