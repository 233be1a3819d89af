-- Writes a value over the one that is expected, which is empty for none. Answers 0 if another is there.
local expected, value, lifetime_ms = ARGV[1], ARGV[2], ARGV[3]

if (redis.call('GET', KEYS[1]) or '') ~= expected then
  return 0
end
redis.call('SET', KEYS[1], value, 'PX', lifetime_ms)
return 1
