opencl 1
struct s0 = (int in 0)
array int a0 = [in 0]
int v0 = in 0
array int a1 = [mad_sat(in 0, cast(float, fma(cast(int, mad_hi(compare(ulong, in 2 == in 0), add_sat(in 0, minus 12), cast(float, copysign(cast(float x2, join(cast(int, v0), in 0)), cast(float x2, shuffle2(x8, in 1, cast(int, a0[convert wrap default(uint, 3)]), cast(int, v0))))))), select(mask in 0, cast(float x2, shuffle2(x8, in 3, in 2, 1)), minus 8), cast(int, v0))), s0.8)]
float v1 = cast(int, xor(in 1, mad_hi(shl(in 0, rem(bitselect(mul(in 0, 13), 2, lo(shr(33, lowest))), in 2)), in 2, call plain(shl(in 1, v0)))))
ushort x8 v2 = div(mad_sat(join(bitselect(cast(float x4, copysign(in 1, cast(int x4, clamp(cast(float x4, fma(cast(float, v1), in 0, cast(int x4, add_sat(in 1, cast(int, v0))))), convert wrap default(float, in 2), cast(float x4, copysign(minus 6, in 1)))))), shr(in 3, swizzle(x16, bit 2,@5300)), shuffle2(x4, shl(shr(cast(float, v1), clamp(in 2, in 0, in 2)), 9), in 3, in 3)), cast(int, v0)), xor(cast(int, a0[cast(int, a1[in 3])]), cast(int, s0.7)), 0), cast(float x8, fma(in 2, cast(int, v0), convert wrap rtp(double, in 1))))
update s0.8 shr in 1
v2 = in 1
gsize 11 lsize 11 data edges 10
