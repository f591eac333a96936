// Images, samplers, events and atomics, which pass through calls, choices and arrays.
#define CALLED static __attribute__((noinline))

constant sampler_t clamped = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

CALLED int4 fetch(read_only image2d_t image, sampler_t sampler, int x) {
  return read_imagei(image, sampler, (int2)(x, 0));
}

CALLED void put(write_only image2d_t image, int x, int4 pixel) {
  write_imagei(image, (int2)(x, 0), pixel + get_image_width(image));
}

kernel void images(read_only image2d_t from, write_only image2d_t to, read_only image2d_t unused,
                   sampler_t given) {
  const sampler_t bordered = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
  int x = get_global_id(0);
  int4 sum = fetch(from, given, x) + 10 * fetch(from, clamped, x + 1);
  put(to, x, sum + 100 * read_imagei(from, bordered, (int2)(x + 1, 0)));
}

__attribute__((reqd_work_group_size(4, 1, 1)))
kernel void copies(const global int *from, global int *to) {
  local int near[8];
  event_t events[2];
  events[0] = async_work_group_copy(near, from, 4, 0);
  events[1] = async_work_group_strided_copy(near + 4, from, 4, 2, 0);
  wait_group_events(2, events);
  int x = get_local_id(0);
  near[x] += 10 * near[x + 4];
  barrier(CLK_LOCAL_MEM_FENCE);
  event_t first = async_work_group_copy(to, near, 2, 0);
  event_t both = async_work_group_copy(to + 2, near + 2, 2, first);
  wait_group_events(1, &both);
}

kernel void atomics(global int *numbers) {
  int x = get_global_id(0);
  atomic_add(numbers, x);
  atomic_max(numbers + 1, 3 * x);
  atomic_cmpxchg(numbers + 2, x == 1 ? 7 : -1, 9);
#if __OPENCL_C_VERSION__ >= 200
  atomic_fetch_or_explicit((global atomic_int *)numbers + 3, 1 << x, memory_order_relaxed);
#else
  atomic_or(numbers + 3, 1 << x);
#endif
}
