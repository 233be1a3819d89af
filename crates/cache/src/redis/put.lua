-- Stores an entry, unless it comes too late or one as new is there. Answers 0 if too late.
local version, entry, lifetime_ms, deadline_ms = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
local time = redis.call('TIME')
if time[1] * 1000 + time[2] / 1000 > tonumber(deadline_ms) then
  return 0
end
local held = tonumber(string.match(redis.call('GETRANGE', KEYS[1], 0, 20), '^%d+'))
if not held or held < tonumber(version) then
  redis.call('SET', KEYS[1], version .. entry, 'PX', lifetime_ms)
end
return 1
