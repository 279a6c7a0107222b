opencl 1
int v0 = in 0
barrier
if compare(uint, in 2 != rem(sub_sat(cast(uint x2, shuffle(x4, 1, cast(int, v0))), bitselect(cast(int, compare(long, rem(shl(minus 25, cast(int, v0)), minus 2) && cast(int, v0))), rhadd(rhadd(minus 47, in 0), min(local_size x, rotate(choose(mask abs_diff(rotate(const 7, sub_sat(convert sat rtz(long, min(minus 1, convert wrap default(uint, mul(in 0, mul_hi(or(bitselect(or(not(bitselect(choose(compare(int, convert sat rte(ulong, cast(int, any(int x3, swizzle(x4, cast(long x4, compare(long, max(or(add_sat(or(sub(in 2, in 3), in 2), in 1), minus 0), in 1) >= in 3)),@0)))) || in 3), in 1, in 3), in 2, in 1)), in 3), in 3, in 2), in 2), in 1))))), v0)), shl(sub_sat(in 2, in 1), cast(int x2, shuffle2(x3, in 3, in 1, in 1)))), cast(int, v0), cast(float, fmin(convert sat default(uint, rotate(in 2, in 1)), cast(int, sub_sat(minus 65, cast(int x2, shuffle2(x8, in 3, in 2, in 1))))))), in 1))), highest)), in 3)) { v0@1 = in 1 }
gsize 8 lsize 8 data edges 3
