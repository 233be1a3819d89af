-- For wrk: visits the codes in the file given after `--`, at random, as a browser would.
local requests = {}

function init(args)
  local headers = {}
  local function add(line)
    local name, value = line:match("^(.-): (.*)$")
    headers[name] = value
  end
  for line in io.lines(args[2]) do add(line) end
  for place = 3, #args do add(args[place]) end
  for code in io.lines(args[1]) do
    requests[#requests + 1] = wrk.format("GET", "/" .. code, headers)
  end
end

function request()
  return requests[math.random(#requests)]
end
