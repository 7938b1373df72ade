// RUN: spool-opt %s --spool-gpu-embed-kernels=arch=sm_80 | sed 's/\\0A/\n/g' | FileCheck %s

!bytes = memref<1xi8, #gpu.address_space<global>>
!halves = memref<?xbf16, #gpu.address_space<global>>
func.func @main() {
  return
}
gpu.module @kernels {
  // Upstream lowers a load to this, although its index may be negative. If the promise were kept, LLVM
  // would know the comparison's answer.
  // CHECK-LABEL: .entry backwards
  // CHECK:       .minnctapersm 2
  // CHECK:       {{setp|shr.u64}}
  gpu.func @backwards(%start: !llvm.ptr<1>, %index: i64) kernel attributes {known_block_size = array<i32: 256, 1, 1>} {
    %element = llvm.getelementptr inbounds|nuw %start[%index] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i8
    %isBefore = llvm.icmp "ult" %element, %start : !llvm.ptr<1>
    %byte = llvm.zext %isBefore : i1 to i8
    llvm.store %byte, %start : i8, !llvm.ptr<1>
    gpu.return
  }

  // CHECK-LABEL: .entry vectors
  // CHECK:       .minnctapersm 1
  // CHECK:       ld.global.v4.b32
  // CHECK:       st.global.v4.b32
  // CHECK:       shfl.sync.bfly.b32
  // CHECK:       {{membar.gl|fence.*gpu}}
  // CHECK:       atom{{.*}}add
  gpu.func @vectors(%bytes: !bytes, %index: index, %word: i32) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, spool.loop} {
    %c0 = arith.constant 0 : index
    %c32 = arith.constant 32 : i32
    %halves = memref.view %bytes[%c0][%index] : !bytes to !halves
    %0 = vector.load %halves[%index] {alignment = 16} : !halves, vector<8xbf16>
    %1 = vector.extract %0[3] : bf16 from vector<8xbf16>
    %2 = vector.insert %1, %0[5] : bf16 into vector<8xbf16>
    vector.store %2, %halves[%c0] {alignment = 16} : !halves, vector<8xbf16>
    %3 = vector.broadcast %1 : bf16 to vector<2xbf16>
    %4 = vector.from_elements %1, %1 : vector<2xbf16>
    vector.store %3, %halves[%index] : !halves, vector<2xbf16>
    vector.store %4, %halves[%index] : !halves, vector<2xbf16>
    %other, %valid = gpu.shuffle xor %word, %word, %c32 : i32
    %start = memref.extract_aligned_pointer_as_index %halves : !halves -> index
    %address = arith.index_cast %start : index to i64
    %pointer = llvm.inttoptr %address : i64 to !llvm.ptr<1>
    llvm.fence syncscope("device") seq_cst
    %old = llvm.atomicrmw add %pointer, %other syncscope("device") monotonic : !llvm.ptr<1>, i32
    gpu.return
  }
}
