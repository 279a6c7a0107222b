opencl 1
int v0 = in 0
local int m0 = in 0
function plain {
  short v2 = max(rhadd(rhadd(cast(int, m0[cast(int, abs_diff(v0, cast(int x2, cast(short x16, cast(int, v0)))))]), cast(int, v0)), cast(int, v0)), cast(int, v0))
  struct s2 = (int v0)
  struct s0 = (int shl(mul(local_id z, v0), add(cast(short, v2), and(shl(cast(float, floor(cast(short, v2))), global_id x), s2.10))), long x2 shr(cast(int, v0), minus 66))
  struct s1 = (int cast(int x2, cast(short, v2)))
  update v0 rhadd cast(short, v2)
  update v2 min clamp(add_sat(cast(short x2, shuffle2(x3, cast(int, m0[in 3]), cast(short, v2), cast(int, s2.3))), group_id z), v2, shl(v2, abs(cast(int, s0.6))))
  update v2 or v2
  if compare(ushort, clamp(cast(int, v0), cast(int, v0), hadd(global_size y, in 0)) != in 3) { update v0 add in 2 }
}
gsize 4 lsize 4 data edges 1
