//===- ThreadLocals.cpp - The thread-locals that libprotobuf.a reaches ----===//
//
// The archive expects these at fixed offsets from the thread pointer. The
// loader then has to fit all thread-locals of the object that defines them into
// a reserve of about 1.6 KB, which the whole process shares, and MLIR's would
// take most of it. So `--wrap` sends the references to this small library.
//
//===----------------------------------------------------------------------===//

// std::call_once passes its function in these.
__thread void *onceCallable asm("__wrap__ZSt15__once_callable");
__thread void (*onceCall)() asm("__wrap__ZSt11__once_call");
void callOnce() asm("__wrap___once_proxy");
void callOnce() { onceCall(); }

// Only an arena would use this.
alignas(64) __thread char arenaCache[64] asm(
    "__wrap__ZN6google8protobuf8internal15ThreadSafeArena13thread_cache_E");
