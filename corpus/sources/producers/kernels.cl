// Every address space, with vectors, images, atomics, events and a block.
typedef struct { float4 position; int tags[3]; global float *weights; } Particle;
constant float factors[3] = {1.0f, 0.5f, 0.25f};
constant sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_FILTER_NEAREST;
global int rounds;
global int *global latest = &rounds;

__attribute__((noinline)) float first(const float *anywhere) { return anywhere ? *anywhere : 0; }

Particle moved(Particle particle, float4 by) {
  particle.position.xz += by.wy;
  particle.position = select(particle.position, -by, particle.position > by);
  return particle;
}

__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void simulate(global Particle *particles, local float *scratch, global atomic_int *count) {
  local float tile[64];
  size_t id = get_global_id(0);
  float own[4] = {0};
  event_t copied = async_work_group_copy(tile, particles->weights, 64, 0);
  wait_group_events(1, &copied);
  for (int i = 0; i < 3; i++) {
    switch (particles[id].tags[i]) {
    case 0: own[i] = first(tile + i) * factors[i]; break;
    case 1: own[i] = first(own) + first(particles[id].weights); break;
    case 5: own[i] = fract(scratch[i], &own[3]); break;
    default: own[i] = to_global((float *)scratch) != NULL;
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  particles[id] = moved(particles[id], vload4(0, own));
  *latest = atomic_fetch_add(count, 1) + (int)(ulong)scratch;
}

kernel void shade(read_only image2d_t in, write_only image2d_t out, global uchar4 *bytes) {
  int2 at = (int2)(get_global_id(0), get_global_id(1));
  float (^dim)(float) = ^(float x) { return x / (at.x + 1); };
  float4 colour = read_imagef(in, nearest, at);
  write_imagef(out, at, (float4)(colour.zyx, dim(colour.w)));
  bytes[at.x] = convert_uchar4_sat(colour) ^ as_uchar4(at.y);
  printf("%d\n", at.x);
}
