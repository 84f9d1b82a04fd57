; What LLVM 14 has and later versions dropped, in the layout that the writer prints.
%node = type { i32, %node*, [4 x i16] }

@head = global %node zeroinitializer
@far = addrspace(3) global i8 0
@vtable = constant { [2 x i8*] } zeroinitializer
@bytes = alias i8, bitcast (%node* @head to i8*)

declare void @sink(...)

declare void @take(i8* nocapture readonly) #0

define void ()* @types(%node* %node, <2 x i32*> %pointers, void ()* (i32)* %maker) {
  %slot = alloca %node*, align 8
  %field = getelementptr inbounds %node, %node* %node, i64 0, i32 2, i64 1
  %lanes = getelementptr i32, <2 x i32*> %pointers, i64 1
  %shared = getelementptr i8, i8 addrspace(3)* @far, i64 1
  %loaded = load %node*, %node** %slot, align 8
  %swap = cmpxchg %node** %slot, %node* %node, %node* null seq_cst seq_cst, align 8
  %made = call void ()* %maker(i32 1)
  call void bitcast (void (i8*)* @take to void (%node*)*)(%node* byval(%node) %node)
  call void asm sideeffect "nop", ""()
  ret void ()* %made
}

define void @expressions(x86_mmx %register) {
  call void (...) @sink(i1 icmp ult (%node* @head, %node* null), i1 fcmp oeq (float 1.000000e+00, float 2.000000e+00))
  call void (...) @sink(i32 select (i1 true, i32 1, i32 2), i64 udiv exact (i64 ptrtoint (%node* @head to i64), i64 2))
  call void (...) @sink(i32 extractvalue ({ i32 } { i32 1 }, 0), { i32 } insertvalue ({ i32 } undef, i32 1, 0))
  call void (...) @sink(float fneg (float 1.000000e+00), i32 zext (i8 1 to i32))
  call void (...) @sink(i8** getelementptr inbounds ({ [2 x i8*] }, { [2 x i8*] }* @vtable, i32 0, inrange i32 0, i32 1))
  ret void
}

attributes #0 = { argmemonly }
