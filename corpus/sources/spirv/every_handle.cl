// Each kind of handle, in kernels, in builtins and in functions whose names do not show it.
#pragma OPENCL EXTENSION cl_khr_gl_msaa_sharing : enable
#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
#define CALLED __attribute__((noinline))

typedef image2d_t picture;
typedef struct { int size; } image2d;

kernel void images(image1d_t a, write_only image1d_array_t b, read_write image1d_buffer_t c,
                   picture d, image2d_array_t e, image2d_depth_t f, image2d_array_depth_t g,
                   image2d_msaa_t h, image2d_array_msaa_t i, image2d_msaa_depth_t j,
                   image2d_array_msaa_depth_t k, write_only image3d_t l, image2d m, sampler_t n,
                   global int *out) {
  *out = get_image_width(c) + get_image_depth(l) + get_image_num_samples(j) + m.size;
}

CALLED reserve_id_t reserve(read_only pipe int from) { return reserve_read_pipe(from, 2); }

kernel void pipes(read_only pipe int from, write_only pipe int to) {
  int packet;
  reserve_id_t reserved = reserve(from);
  if (is_valid_reserve_id(reserved)) {
    read_pipe(from, reserved, 0, &packet);
    commit_read_pipe(from, reserved);
  }
  packet += get_pipe_num_packets(to);
  write_pipe(to, &packet);
}

CALLED event_t start(local int *to, global int *from, event_t before) {
  return async_work_group_copy(to, from, 4, before);
}

CALLED void finish(private event_t *events) { wait_group_events(2, events); }

kernel void events(local int *to, global int *from, queue_t queue) {
  event_t copies[2] = {start(to, from, 0), start(to + 4, from, 0)};
  finish(copies);
  clk_event_t user = create_user_event(), marked;
  if (*from) queue = get_default_queue();
  enqueue_marker(queue, 1, &user, &marked);
  release_event(marked);
}
