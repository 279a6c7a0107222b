opencl 1
global uint m0 = cast(int, convert sat rtz(ushort, in 0))
float v0 = in 1
ulong x8 v1 = cast(ulong, local_size y)
long x2 v2 = swizzle(x2, mul(cast(long, global_id y), cast(float, v0)),@d1)
barrier
all loop argument 15 as v3 {
  short x8 v4 = div(add(xor(in 2, in 1), in 1), rotate(select(mask cast(short, local_id z), convert sat rtz(long, max(in 2, in 1)), add(choose(compare(ushort, in 0 > cast(float x8, fmax(in 1, cast(int x8, mul_hi(sub(cast(int, every(short x3, in 1)), in 0), shuffle2(x8, and(in 0, mul(cast(long x2, v2), cast(int, global_size y))), sub_sat(cast(uint, v3), rotate(in 1, in 2)), cast(uint, v3))))))), cast(uint, v3), join(or(swizzle(x4, in 3,@1), convert sat default(uint, in 0)), choose(compare(uint, in 1 >= in 3), not(in 1), in 3))), cast(uint, v3))), cast(short, local_size y)))
  global ushort x2 m1 = mul(rotate(select(mask in 1, in 0, shr(in 0, 13)), join(convert sat default(uint, in 1), in 0)), in 1)
  barrier
}
gsize 4 lsize 4 data edges 16
