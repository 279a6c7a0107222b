opencl 1
int v1 = in 0
all if group { barrier } else {
  local int m2 = in 0
  loop upto in 0 as v9 { if mask in 0 { v1 = in 1 } }
}
gsize 2 lsize 2 data small 0
