opencl 1
int v0 = in 0
uint x2 v1 = rhadd(cast(int, v0), cast(int, v0))
if mask cast(uint x2, v1) {
  struct s2 = (short x4 rotate(9, 6), ushort x4 cast(uint x2, v1))
  array int x8 a2 = [not(shr(choose(compare(uint, max(convert wrap default(short, abs_diff(max(cast(int, v0), hadd(max(cast(ushort, cast(uint x2, v1)), rhadd(in 0, in 3)), cast(short, global_size y))), join(sub(15, in 3), cast(short, local_size y)))), cast(uint x2, v1)) && cast(uint x2, v1)), cast(uint x2, v1), mad_sat(cast(int, v0), sub_sat(cast(uint x2, v1), join(cast(uint x2, v1), cast(uint x2, v1))), cast(uint x2, v1))), in 3))]
  struct s0 = (ushort shr(min(or(in 0, in 2), convert wrap rtn(double, in 2)), rem(abs_diff(in 0, in 2), in 3)))
  update v1 mul_hi in 1
}
gsize 4 lsize 4 data small 0
