-- Finds: queue, plug, queue an adjacent request, merge, unplug
-- Needs: -e block
local SECTOR_BYTES = 512

---@class Request
---@field time_ns integer
---@field dev integer
---@field sector integer
---@field sectors integer
---@field merges integer

---@type table<integer, { queued: kerf.Event?, plugged: Request[]? }>
local threads = {}
local out = kerf.table("time_ns", "plugged_ns", "tid", "comm", "device", "sector", "bytes", "merges")

local function forget() threads = {} end
kerf.on_start(forget)
kerf.on_loss(forget)

---Steps without a known thread could be anyone's, so they make no pattern.
---@param name string | string[]
---@param step fun(thread: { queued: kerf.Event?, plugged: Request[]? }, event: kerf.Event)
local function on_step(name, step)
  kerf.on(name, function(e)
    if not e.tid then return end
    threads[e.tid] = threads[e.tid] or {}
    step(threads[e.tid], e)
  end)
end

---What was queued last has not been merged, so it is a request of its own.
---@param thread { queued: kerf.Event?, plugged: Request[]? }
local function settle(thread)
  local e = thread.queued
  if e and thread.plugged then
    table.insert(thread.plugged,
      { time_ns = e.time_ns, dev = e.dev, sector = e.sector, sectors = e.nr_sector, merges = 0 })
  end
end

on_step("block_bio_queue", function(thread, e)
  settle(thread)
  thread.queued = e
end)

on_step("block_plug", function(thread)
  thread.plugged = thread.plugged or {}
end)

on_step({ "block_bio_backmerge", "block_bio_frontmerge" }, function(thread, e)
  for _, request in ipairs(thread.queued and thread.plugged or {}) do
    if request.dev == e.dev
      and (request.sector + request.sectors == e.sector or e.sector + e.nr_sector == request.sector) then
      request.sector = math.min(request.sector, e.sector)
      request.sectors, request.merges = request.sectors + e.nr_sector, request.merges + 1
      break
    end
  end
  thread.queued = nil
end)

on_step("block_unplug", function(thread, e)
  for _, r in ipairs(thread.plugged or {}) do
    if r.merges > 0 then
      out:row(r.time_ns, e.time_ns - r.time_ns, e.tid, e.comm, ("%d:%d"):format(r.dev >> 20, r.dev & 0xfffff),
        r.sector, r.sectors * SECTOR_BYTES, r.merges)
    end
  end
  -- A full plug is emptied for a request that has been queued, and is then taken again.
  thread.plugged = nil
end)

kerf.on_end(function() out:print() end)
