-- Reaches the compiler, the collector and each library. The output depends on no address or time.
local function show(...) print(table.concat({...}, " ")) end

-- Integers and floats
for _, a in ipairs {0, 1, -7, 255, math.maxinteger, math.mininteger, 2.5, -0.0, 1e308} do
  for _, b in ipairs {1, -1, 3, 64, 0.5} do
    print(a + b, a - b, a * b, a / b, a // b, a % b, a < b, a <= b, a == b, math.max(a, b))
    if math.type(a) == "integer" and math.type(b) == "integer" then
      print(a & b, a | b, a ~ b, a << b, a >> b, math.ult(a, b), math.abs(a), math.fmod(a, b))
    end
  end
end
for _, name in ipairs {"sin", "cos", "tan", "asin", "acos", "atan", "exp", "log", "sqrt", "floor",
                       "ceil", "modf", "deg", "rad", "tointeger"} do
  print(name, math[name](0.25), math[name](1))
end
print(math.atan(1, -2), math.log(8, 2), math.log(1000, 10), 2 ^ 0.5, tonumber("0x1.8p3"))
math.randomseed(42)
print(math.random(1000), math.random(), math.random(0), tonumber("zz", 36))

-- Strings
print(("%5d|%-8s|%.3f|%q|%x|%a|%g"):format(42, "left", math.pi, 'a"b\n', 48879, 0.75, 1e20))
print(("the quick brown fox"):gsub("(%w+) (%w+)", "%2 %1"))
print(("f(a(b)c)d"):match("%b()"), ("key = value"):find("(%w+)%s*=%s*(%w+)"))
print(("abc"):rep(3, "-"):upper():reverse(), ("x"):byte(), utf8.char(228, 8364, 128512))
for at, code in utf8.codes("aä€😀") do show(at, code) end
print(string.unpack("<i3>I8dzs2", string.pack("<i3>I8dzs2", -2, 1 << 40, 0.1, "zero", "sized")))

-- Tables
local list, state = {}, 1
for i = 1, 20000 do
  state = (state * 1103515245 + 12345) % (1 << 31)
  list[i] = state
end
table.sort(list, function(a, b) return a > b end)
table.move(list, 1, 100, 50)
table.insert(list, 3, table.remove(list))
show(#list, table.unpack(list, 1, 5))
local map, sum = {}, 0
for i, value in ipairs(list) do map["k" .. value], map[value + 0.5] = i, i end
for _, i in pairs(map) do sum = sum + i end
print(sum)

-- Metatables, closures, errors and coroutines
local Vector = {}
Vector.__index = Vector
Vector.__add = function(a, b) return setmetatable({x = a.x + b.x}, Vector) end
Vector.__tostring = function(v) return "<" .. v.x .. ">" end
Vector.__close = function(v) print("closed", v) end
do local v <close> = setmetatable({x = 1}, Vector) + {x = 2} end
local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end
print(fib(22), select("#", fib, nil, nil))
print(pcall(function() return 1 // 0 end))
print(pcall(function() local t = {}; return t.a.b end))
print(select(2, xpcall(error, function(e) return e.code + 1 end, {code = 6})))
print(pcall(string.rep))
print(load("x = = 1"))
local squares = coroutine.wrap(function()
  for i = 1, 5 do pcall(coroutine.yield, i * i) end
end)
print(squares(), squares(), squares())
print(coroutine.resume(coroutine.create(function() error("inside") end)))

-- Bytecode, debugging, the collector, files and dates
local dumped = string.dump(load("local a, b = ...; goto on; a = 0; ::on:: return a * b + 0.5"))
print(#dumped, load(dumped, "dumped", "b")(6, 7), debug.getinfo(fib).linedefined)
for _, mode in ipairs {"generational", "incremental"} do
  collectgarbage(mode)
  local weak, finalised = setmetatable({}, {__mode = "v"}), 0
  for i = 1, 5000 do weak[i] = setmetatable({}, {__gc = function() finalised = finalised + 1 end}) end
  collectgarbage()
  collectgarbage()
  print(mode, next(weak), finalised)
end
local file = io.tmpfile()
file:write(12, " ", 3.5, "\nrest\n")
file:seek("set")
print(file:read("n", "n", "l", "a"))
print(os.date("!%Y-%m-%d %H:%M", 86400 * 10000))
