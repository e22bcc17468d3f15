; Draws a dispatch id into a stream's cell. Ids start at 1 and never repeat.

@llvm.used = appending global [2 x ptr] [ptr @irguard_draw, ptr addrspacecast (ptr addrspace(1) @irguard_cells to ptr)]
@irguard_cells = addrspace(1) global [4096 x i64] zeroinitializer, align 8
@next = internal addrspace(1) global i64 1, align 8

define ptx_kernel void @irguard_draw(ptr addrspace(1) %cell) {
  %id = atomicrmw add ptr addrspace(1) @next, i64 1 syncscope("device") monotonic, align 8
  store i64 %id, ptr addrspace(1) %cell, align 8
  ret void
}
