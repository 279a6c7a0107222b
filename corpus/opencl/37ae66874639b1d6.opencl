opencl 1
int v0 = in 0
struct s0 = (int in 0)
if compare(ulong, div(cast(ulong x2, join(neg(add(neg(div(cast(int, s0.7), bit 59)), hadd(group_id x, sub(clz(add(sub(select(compare(int, cast(int x2, shuffle2(x2, neg(shuffle2(x8, cast(int x4, neg(and(bit 5, cast(int, s0.7)))), and(sub_sat(cast(int, v0), abs_diff(cast(int, local_size x), shl(mul_hi(swizzle(x8, cast(int, s0.3),@1c43), in 1), in 0))), in 0), minus 7)), call plain(in 3), add(const 7, in 1))) == select(mask in 2, in 1, in 1)), sub(div(in 0, in 1), cast(int, s0.3)), abs_diff(shr(bit 4, in 2), cast(int, v0))), cast(int, v0)), div(shr(in 1, in 2), call noinline(in 0)))), div(minus 15, rotate(cast(ulong x2, shuffle(x4, in 1, in 2)), add_sat(in 2, in 0))))))), shr(num_groups x, cast(double, floor(in 2))))), global_size x) != add(max(select(compare(uint, neg(in 1) <= cast(int, v0)), bit 6, in 2), sub(in 1, in 3)), in 1)) { atomic local smax in 2 }
gsize 1 lsize 1 data random 0
