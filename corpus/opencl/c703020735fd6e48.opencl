opencl 1
int v7 = in 0
local int m0 = in 0
struct s1 = (long x8 const 10, char cast(int, mul24(in 3, const 16)), long in 3, double x4 in 1, char rotate(in 3, mul_hi(in 0, in 1)))
switch 14 {
  float x2 v0 = const 4
  int v1 = convert sat rtp(int, in 2)
  char x8 v2 = add(in 1, in 0)
  char v3 = in 0
  struct s0 = (uchar x4 abs_diff(in 1, call noinline(cast(int, m0[3]))), float cast(int, and(not(const 1), in 1)))
  struct s2 = (char cast(float, fmin(cast(int, and(in 1, in 0)), add(bit 5, convert sat rte(double, in 0)))), int clamp(65, call plain(and(in 1, in 1)), in 1))
  short x2 v4 = mul_hi(add(cast(float x2, copysign(cast(int x2, and(in 3, in 3)), add(in 1, in 1))), add(and(const 11, in 0), not(in 3))), convert sat rte(long, cast(int, in 3)))
  long x2 v5 = add(in 1, in 0)
  v1@2 = in 3
  v4 = 1
  atomic local uor xor(cast(float, floor(cast(int, xor(cast(float, in 2), in 0)))), in 1)
  update v1 shr mul24(const 15, in 1)
  switch call noinline(hi(in 0)) {
    long v6 = in 3
    atomic global uand in 3
  } { update v4 abs_diff in 2 }
} { update v7 mul in 0 }
gsize 4 lsize 4 data small 2
