; A wave in lockstep, made of NVIDIA threads that each run on their own.
;
; Every thread carries `%mask`, the lanes of its wave that are on the same path, as EXEC would hold them. Lanes meet
; wherever lockstep would show. The kernel's module defines these for its launch:
;   @wave.size, @wave.threads   constants
;   @wave.mailboxes             an i64 of shared memory for each thread
;   @wave.slots                 32 bytes of shared memory for each thread

@llvm.used = appending global [2 x ptr] [ptr @irguard_kernel, ptr addrspacecast (ptr addrspace(1) @irguard_refusal to ptr)]
@irguard_refusal = addrspace(1) global i32 0, align 4

define internal i32 @wave.thread() alwaysinline {
  %x = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %y = call i32 @llvm.nvvm.read.ptx.sreg.tid.y()
  %z = call i32 @llvm.nvvm.read.ptx.sreg.tid.z()
  %width = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %height = call i32 @llvm.nvvm.read.ptx.sreg.ntid.y()
  %plane = mul i32 %z, %height
  %row = add i32 %plane, %y
  %start = mul i32 %row, %width
  %thread = add i32 %start, %x
  ret i32 %thread
}

define internal i32 @wave.lane() alwaysinline {
  %thread = call i32 @wave.thread()
  %size = load i32, ptr @wave.size
  %lane = urem i32 %thread, %size
  ret i32 %lane
}

; The thread that is lane 0 of this wave.
define internal i32 @wave.first() alwaysinline {
  %thread = call i32 @wave.thread()
  %lane = call i32 @wave.lane()
  %first = sub i32 %thread, %lane
  ret i32 %first
}

; The lanes that this wave was launched with.
define internal i64 @wave.launched() alwaysinline {
  %first = call i32 @wave.first()
  %threads = load i32, ptr @wave.threads
  %size = load i32, ptr @wave.size
  %left = sub i32 %threads, %first
  %count = call i32 @llvm.umin.i32(i32 %left, i32 %size)
  %absent = sub i32 64, %count
  %shift = zext i32 %absent to i64
  %mask = lshr i64 -1, %shift
  ret i64 %mask
}

; The bits of a mask that belong to the warp that holds this lane.
define internal i32 @wave.half(i64 %mask, i32 %lane) alwaysinline {
  %start = and i32 %lane, 32
  %shift = zext i32 %start to i64
  %shifted = lshr i64 %mask, %shift
  %half = trunc i64 %shifted to i32
  ret i32 %half
}

define internal i1 @wave.has(i64 %mask, i32 %lane) alwaysinline {
  %shift = zext i32 %lane to i64
  %shifted = lshr i64 %mask, %shift
  %has = trunc i64 %shifted to i1
  ret i1 %has
}

define internal ptr addrspace(3) @wave.scratch() alwaysinline {
  %first = call i32 @wave.first()
  %scratch = getelementptr [32 x i8], ptr addrspace(3) @wave.slots, i32 %first
  ret ptr addrspace(3) %scratch
}

define internal i64 @wave.start() alwaysinline convergent {
  %thread = call i32 @wave.thread()
  %mailbox = getelementptr i64, ptr addrspace(3) @wave.mailboxes, i32 %thread
  store i64 0, ptr addrspace(3) %mailbox, align 8
  call void asm sideeffect "barrier.sync 0;", "~{memory}"() convergent
  %mask = call i64 @wave.launched()
  ret i64 %mask
}

; Says that this run cannot be trusted, unless `%ok`.
define internal void @wave.require(i1 %ok, i32 %site) alwaysinline {
  br i1 %ok, label %done, label %refuse
refuse:
  %first = cmpxchg ptr addrspace(1) @irguard_refusal, i32 0, i32 %site syncscope("device") monotonic monotonic, align 4
  br label %done
done:
  ret void
}

; Trades a word between lane `%low` of the first warp and lane `%high` of the second. The low lane posts the high
; lane's number in its own mailbox, since that lane may still be busy with another; the answer clears the number.
define internal i32 @wave.trade(i32 %low, i32 %high, i1 %is.high, i32 %word) alwaysinline convergent {
entry:
  %first = call i32 @wave.first()
  %owner = add i32 %first, %low
  %mailbox = getelementptr i64, ptr addrspace(3) @wave.mailboxes, i32 %owner
  %wide = zext i32 %word to i64
  %answer = shl i64 %wide, 32
  %awaited = select i1 %is.high, i32 %high, i32 0
  br i1 %is.high, label %poll, label %post
post:
  %addressee = zext i32 %high to i64
  %letter = or i64 %answer, %addressee
  store atomic i64 %letter, ptr addrspace(3) %mailbox syncscope("block") release, align 8
  br label %poll
poll:
  %seen = load atomic i64, ptr addrspace(3) %mailbox syncscope("block") acquire, align 8
  %number = trunc i64 %seen to i32
  %arrived = icmp eq i32 %number, %awaited
  br i1 %arrived, label %read, label %pause
pause:
  call void asm sideeffect "nanosleep.u32 20;", ""()
  br label %poll
read:
  br i1 %is.high, label %reply, label %done
reply:
  store atomic i64 %answer, ptr addrspace(3) %mailbox syncscope("block") release, align 8
  br label %done
done:
  %upper = lshr i64 %seen, 32
  %theirs = trunc i64 %upper to i32
  ret i32 %theirs
}

; The lanes of `%mask` meet, with their memory accesses in order, and learn for which of them `%vote` holds.
define internal i64 @wave.ballot(i64 %mask, i1 %vote) noinline convergent {
entry:
  %thread = call i32 @wave.thread()
  %wave = lshr i32 %thread, 6
  %is.whole = icmp eq i64 %mask, -1
  ; Barrier 0 is the workgroup's, which leaves one each for the first 15 waves.
  %has.barrier = icmp ult i32 %wave, 15
  %is.fast = and i1 %is.whole, %has.barrier
  br i1 %is.fast, label %count, label %warp
count:
  %barrier = add i32 %wave, 1
  %bit = zext i1 %vote to i32
  %ayes = call i32 asm sideeffect "{ .reg .pred p; setp.ne.u32 p, $2, 0; barrier.red.popc.u32 $0, $1, 64, p; }",
      "=r,r,r,~{memory}"(i32 %barrier, i32 %bit) convergent
  %odd.ones = and i32 %ayes, 63
  %is.unanimous = icmp eq i32 %odd.ones, 0
  br i1 %is.unanimous, label %unanimous, label %warp
unanimous:
  %all = sext i1 %vote to i64
  ret i64 %all
warp:
  %lane = call i32 @wave.lane()
  %opposite = xor i32 %lane, 32
  %here = call i32 @wave.half(i64 %mask, i32 %lane)
  %there = call i32 @wave.half(i64 %mask, i32 %opposite)
  %ours = call i32 @llvm.nvvm.vote.ballot.sync(i32 %here, i1 %vote)
  call void @llvm.nvvm.bar.warp.sync(i32 %here)
  %is.high = icmp uge i32 %lane, 32
  %is.alone = icmp eq i32 %there, 0
  br i1 %is.alone, label %combine, label %elect
elect:
  %leader = call i32 @llvm.cttz.i32(i32 %here, i1 true)
  %place = and i32 %lane, 31
  %leads = icmp eq i32 %place, %leader
  br i1 %leads, label %lead, label %share
lead:
  %partner = call i32 @llvm.cttz.i32(i32 %there, i1 true)
  %low = select i1 %is.high, i32 %partner, i32 %leader
  %high.place = select i1 %is.high, i32 %leader, i32 %partner
  %high = or i32 %high.place, 32
  %traded = call i32 @wave.trade(i32 %low, i32 %high, i1 %is.high, i32 %ours)
  br label %share
share:
  %known = phi i32 [ %traded, %lead ], [ 0, %elect ]
  call void @llvm.nvvm.bar.warp.sync(i32 %here)
  %shared = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 %here, i32 %known, i32 %leader, i32 31)
  br label %combine
combine:
  %theirs = phi i32 [ %shared, %share ], [ 0, %warp ]
  %lower = select i1 %is.high, i32 %theirs, i32 %ours
  %upper = select i1 %is.high, i32 %ours, i32 %theirs
  %one = insertelement <2 x i32> poison, i32 %lower, i32 0
  %both = insertelement <2 x i32> %one, i32 %upper, i32 1
  %votes = bitcast <2 x i32> %both to i64
  %result = and i64 %votes, %mask
  ret i64 %result
}

define internal void @wave.meet(i64 %mask) alwaysinline convergent {
  %votes = call i64 @wave.ballot(i64 %mask, i1 false)
  ret void
}

; Before a branch. `%parted` remembers who was together at the first branch whose paths rejoin at some block.
define internal void @wave.branch(ptr %lanes, ptr %parted, i1 %condition) alwaysinline convergent {
  %mask = load i64, ptr %lanes
  %earlier = load i64, ptr %parted
  %together = or i64 %earlier, %mask
  store i64 %together, ptr %parted
  %taken = call i64 @wave.ballot(i64 %mask, i1 %condition)
  %others = xor i64 %mask, %taken
  %mine = select i1 %condition, i64 %taken, i64 %others
  store i64 %mine, ptr %lanes
  ret void
}

; At the top of that block.
define internal void @wave.rejoin(ptr %lanes, ptr %parted) alwaysinline convergent {
  %mask = load i64, ptr %lanes
  %earlier = load i64, ptr %parted
  %together = or i64 %earlier, %mask
  store i64 %together, ptr %lanes
  store i64 0, ptr %parted
  call void @wave.meet(i64 %together)
  ret void
}

; AMD's barrier counts waves and NVIDIA's counts threads, so only a whole wave can arrive.
define internal void @wave.barrier(i64 %mask, i32 %site) alwaysinline convergent {
  %launched = call i64 @wave.launched()
  %is.whole = icmp eq i64 %mask, %launched
  call void @wave.require(i1 %is.whole, i32 %site)
  br i1 %is.whole, label %arrive, label %done
arrive:
  call void asm sideeffect "barrier.sync 0;", "~{memory}"() convergent
  br label %done
done:
  ret void
}

; `%word` of lane `%source`, which is among the same 32 lanes. An inactive lane gives 0.
define internal i32 @wave.near(i64 %mask, i32 %word, i32 %source) alwaysinline convergent {
  %here = call i32 @wave.half(i64 %mask, i32 %source)
  %place = and i32 %source, 31
  %read = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 %here, i32 %word, i32 %place, i32 31)
  %is.active = call i1 @wave.has(i64 %mask, i32 %source)
  %result = select i1 %is.active, i32 %read, i32 0
  ret i32 %result
}

; The same, of any lane of a wave64.
define internal i32 @wave.far(i64 %mask, i32 %word, i32 %source) noinline convergent {
  %scratch = call ptr addrspace(3) @wave.scratch()
  %lane = call i32 @wave.lane()
  %mine = getelementptr i32, ptr addrspace(3) %scratch, i32 %lane
  %theirs = getelementptr i32, ptr addrspace(3) %scratch, i32 %source
  store i32 %word, ptr addrspace(3) %mine, align 4
  call void @wave.meet(i64 %mask)
  %read = load i32, ptr addrspace(3) %theirs, align 4
  call void @wave.meet(i64 %mask)
  %is.active = call i1 @wave.has(i64 %mask, i32 %source)
  %result = select i1 %is.active, i32 %read, i32 0
  ret i32 %result
}
