// Builtins with pointers, for llvm-spirv to mangle again.
kernel void k(global float4 *o, global float *f, local float *l, global atomic_int *counter) {
  float4 a;
  int4 q;
  float x[8];
  int expected = 0;
  o[0] = fract(o[1], &a) + remquo(o[2], o[3], &q) + vload4(0, x) + vload4(1, f);
  vstore4(a, 0, x);
  atomic_compare_exchange_strong(counter, &expected, 1);
  event_t event = async_work_group_copy(l, f, 4, 0);
  wait_group_events(1, &event);
  clk_event_t before, after;
  enqueue_marker(get_default_queue(), 1, &before, &after);
  size_t sizes[2] = {1, 2};
  enqueue_kernel(get_default_queue(), 0, ndrange_2D(sizes, sizes), 1, &before, &after, ^{ *f = 1; });
}
